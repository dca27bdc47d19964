# The tests start private nodes of Debian's RabbitMQ, or of the installation whose `sbin` folder
# NIMBUS_RABBITMQ_SBIN names. `openssl` makes their certificates, and `curl` asks their API.
apt_install curl openssl
# For the example in docs/interop.md.
command -v javac >/dev/null || apt_install default-jdk-headless
apt_install librabbitmq-client-java
[ -n "${NIMBUS_RABBITMQ_SBIN:-}" ] || apt_install rabbitmq-server
