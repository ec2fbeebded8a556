#!/bin/sh
# Checks that nothing built looks for libraries in the current folder, as an empty entry in a run
# path would make it.
# Usage: run-paths.sh BUILD_FOLDER
set -eu
export LC_ALL=C

status=1
for file in "$1"/lib/libtarn*.so "$1"/lib/tarn/*.so.1 "$1"/bin/tarn*; do
    [ -e "$file" ] || continue
    path=$(readelf -d "$file" | sed -n 's/.*Library r[a-z]*path: \[\(.*\)\]/:\1:/p')
    case $path in
    *::*)
        echo "$file has an empty entry in its run path"
        exit 1
        ;;
    ?*) status=0 ;;
    esac
done
exit $status
