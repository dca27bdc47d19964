# PostgreSQL's server programs. Each test binary starts a private cluster with them.
if [ -z "${NIMBUS_POSTGRES_BIN:-}" ] && ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    apt_install postgresql
fi
# The pooler that some tests connect through, and `openssl` for their certificates.
apt_install pgbouncer openssl
