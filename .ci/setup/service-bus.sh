# The double of Azure Service Bus runs on npm's `rhea`, and Microsoft's JavaScript and Python SDKs
# are run against it. `openssl` makes its certificate.
command -v npm >/dev/null || apt_install nodejs npm
command -v openssl >/dev/null || apt_install openssl
python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
export NIMBUS_SERVICE_BUS_TOOLS="$PWD/target/service-bus"
# The list is copied last, so that an interrupted installation is done again.
if ! cat tests/service-bus/{package.json,requirements.txt} | cmp -s - target/service-bus/installed; then
    mkdir -p target/service-bus
    cp tests/service-bus/package.json target/service-bus/
    npm install --prefix target/service-bus --ignore-scripts --no-audit --no-fund --loglevel=error &&
        python3 -m venv target/service-bus/python &&
        target/service-bus/python/bin/pip install --quiet -r tests/service-bus/requirements.txt || return 1
    cat tests/service-bus/{package.json,requirements.txt} >target/service-bus/installed
fi
