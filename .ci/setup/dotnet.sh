# The .NET SDK, version 8 or newer, which compiles the generated C#. The tests run the `dotnet` that
# NIMBUS_DOTNET names, or else the one on PATH. Without either, conda-forge's is installed.
if [ -z "${NIMBUS_DOTNET:-}" ] && [ -z "$(dotnet --list-sdks 2>/dev/null)" ]; then
    dotnet_prefix="${XDG_CACHE_HOME:-$HOME/.cache}/nimbus-ci/dotnet"
    # The marker is written last, so that an interrupted installation is done again.
    if [ ! -e "$dotnet_prefix/.installed" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "The C# tests need the .NET SDK. Put \`dotnet\` on PATH, set NIMBUS_DOTNET to it," \
                "or install micromamba, with which this script fetches it from conda-forge." >&2
            return 1
        fi
        rm -rf "$dotnet_prefix"
        micromamba create --yes --quiet --prefix "$dotnet_prefix" \
            --override-channels --channel conda-forge 'dotnet-sdk=8' || return 1
        touch "$dotnet_prefix/.installed"
    fi
    export NIMBUS_DOTNET="$dotnet_prefix/lib/dotnet/dotnet"
fi
