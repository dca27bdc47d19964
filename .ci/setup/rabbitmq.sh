# The tests start private nodes of Debian's RabbitMQ, or of the installation whose `sbin` folder
# NIMBUS_RABBITMQ_SBIN names. `openssl` makes their certificates, and `curl` asks their API.
apt_install curl openssl
# For the example in docs/interop.md.
command -v javac >/dev/null || apt_install default-jdk-headless
apt_install librabbitmq-client-java
[ -n "${NIMBUS_RABBITMQ_SBIN:-}" ] || apt_install rabbitmq-server

# RabbitMQ 4, from conda-forge unless NIMBUS_RABBITMQ_4_SBIN names one. Where it cannot be had, that
# variable stays unset, and `.ci/run` leaves out the tests with `on_rabbitmq_4` in their names.
if [ -z "${NIMBUS_RABBITMQ_4_SBIN:-}" ]; then
    rabbitmq_prefix="${XDG_CACHE_HOME:-$HOME/.cache}/nimbus-ci/rabbitmq"
    if [ ! -e "$rabbitmq_prefix/.installed" ] && command -v micromamba >/dev/null; then
        rm -rf "$rabbitmq_prefix"
        if micromamba create --yes --quiet --prefix "$rabbitmq_prefix" \
            --override-channels --channel conda-forge 'rabbitmq-server=4.2'; then
            touch "$rabbitmq_prefix/.installed"
        fi
    fi
    if [ -e "$rabbitmq_prefix/.installed" ]; then
        export NIMBUS_RABBITMQ_4_SBIN="$rabbitmq_prefix/lib/rabbitmq/sbin"
    fi
fi
