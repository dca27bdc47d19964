# cargo-nextest, under which one test runs `catalog_test!`. If it is missing, conda-forge's is installed.
if ! cargo nextest --version >/dev/null 2>&1; then
    nextest_prefix="${XDG_CACHE_HOME:-$HOME/.cache}/nimbus-ci/nextest"
    if [ ! -x "$nextest_prefix/bin/cargo-nextest" ]; then
        micromamba create --yes --quiet --prefix "$nextest_prefix" \
            --override-channels --channel conda-forge cargo-nextest || return 1
    fi
    export PATH="$PATH:$nextest_prefix/bin"
fi
