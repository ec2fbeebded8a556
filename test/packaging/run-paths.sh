#!/bin/sh
# Checks that nothing built looks for libraries in the current folder, as an empty entry in a run
# path would make it, or has the old kind of run path, which outranks LD_LIBRARY_PATH.
# Usage: run-paths.sh BUILD_FOLDER
set -eu
export LC_ALL=C

status=1
for file in "$1"/lib/libtarn*.so "$1"/lib/tarn/*.so.1 "$1"/bin/tarn*; do
    [ -e "$file" ] || continue
    if readelf -d "$file" | grep -q '(RPATH)'; then
        echo "$file has an RPATH in place of a RUNPATH"
        exit 1
    fi
    path=$(readelf -d "$file" | sed -n 's/.*Library runpath: \[\(.*\)\]/:\1:/p')
    case $path in
    *::*)
        echo "$file has an empty entry in its run path"
        exit 1
        ;;
    ?*) status=0 ;;
    esac
done
exit $status
