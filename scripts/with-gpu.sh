#!/usr/bin/env bash
# with-gpu.sh BUILD COMMAND...: runs a command on that build's Python module, with the real GPU if there is one
# and otherwise with the emulator.
set -euo pipefail
export REAMS_BUILD
REAMS_BUILD=$(realpath "$1")
export PYTHONPATH=$REAMS_BUILD/python${PYTHONPATH:+:$PYTHONPATH}
if "$REAMS_BUILD/reams" info --device cuda > /dev/null 2>&1; then
    export REAMS_CACHE_DIR=${REAMS_CACHE_DIR:-$REAMS_BUILD/kernel-cache}
else
    export LD_LIBRARY_PATH=$REAMS_BUILD/emulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export REAMS_CACHE_DIR=$REAMS_BUILD/emulator/cache
fi
exec "${@:2}"
