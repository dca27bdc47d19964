# The tests start private nodes of Debian's RabbitMQ, or of the installation whose `sbin` folder
# NIMBUS_RABBITMQ_SBIN names. `openssl` makes their certificates, and `curl` asks their API.
apt_install curl openssl
[ -n "${NIMBUS_RABBITMQ_SBIN:-}" ] || apt_install rabbitmq-server
