# A JDK, version 17 or newer, and the libraries that the generated Java and its example use. The
# tests look for the jars in the folder that NIMBUS_JAVA_LIBS names, or else in Debian's.
command -v javac >/dev/null || apt_install default-jdk-headless
[ -n "${NIMBUS_JAVA_LIBS:-}" ] || apt_install libjackson2-databind-java librabbitmq-client-java
