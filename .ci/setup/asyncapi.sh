# The reference parser for AsyncAPI, which the tests run on what `nb asyncapi` writes.
command -v npm >/dev/null || apt_install nodejs npm
export NIMBUS_ASYNCAPI_MODULES="$PWD/target/asyncapi/node_modules"
[ -d "$NIMBUS_ASYNCAPI_MODULES/@asyncapi/parser" ] ||
    npm install --prefix target/asyncapi --ignore-scripts --no-audit --no-fund --loglevel=error \
        @asyncapi/parser@3.6 ajv@8 js-yaml@4
