#!/bin/sh
# Makes the .deb, checks its dependencies, and builds and runs the first example on its contents.
# Usage: debian-package.sh BUILD_FOLDER, in the environment that tests.cmake sets
# shellcheck source=test/packaging/common.sh
. "$(dirname "$0")/common.sh"

if ! command -v dpkg-shlibdeps || ! command -v file; then
    echo "skipped: CPack needs the dpkg-dev and file packages"
    exit 77
fi

"$CPACK" --config "$1/CPackConfig.cmake" -B "$scratch"
dpkg-deb --extract tarn_*.deb root
check_fixed_names "$scratch/root/usr"
build_consumer -DCMAKE_PREFIX_PATH="$scratch/root/usr"

# Every library that is linked comes from this package, or from one that it depends on.
depends=$(dpkg-deb --field tarn_*.deb Depends)
echo "Depends: $depends"
needed=$(find root -type f \( -path '*/bin/*' -o -name '*.so*' \) -exec readelf -d {} + |
    sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u)
[ -n "$needed" ] || fail "the package links nothing"
files=$(echo "$depends" | tr , '\n' | awk -v arch="$(dpkg --print-architecture)" \
    '{ print $1 ":" arch }' | xargs dpkg-query --listfiles && find root)
for library in $needed; do
    echo "$files" | grep -q "/$library\$" || fail "no dependency has $library"
done
