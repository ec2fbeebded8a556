#!/bin/sh
# Runs a real program on glibc's heap and on Tarn's. All that it writes must be the same.
# Usage: same-output.sh LIBRARY python3|git|sort|cc PROGRAM SOURCE_FOLDER
set -eu
library=$1
name=$2
program=$3
source=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

run_python3() {
    "$program" -c '
import concurrent.futures as futures, ctypes, hashlib, json, multiprocessing, zlib
def digest(count):
    text = json.dumps([{"key": "x" * (i % 900), "row": list(range(i % 50))} for i in range(count)])
    return hashlib.sha256(zlib.decompress(zlib.compress(text.encode()))).hexdigest()
print(list(futures.ThreadPoolExecutor(3).map(digest, range(0, 4000, 1000))))
print(multiprocessing.get_context("fork").Pool(2).map(digest, range(0, 4000, 1000)))'
}

run_git() {
    export GIT_CONFIG_GLOBAL=/dev/null GIT_DIR="$PWD/repository" GIT_WORK_TREE="$scratch/src"
    "$program" -c init.defaultBranch=main init -q
    "$program" add -A
    tree=$("$program" write-tree)
    "$program" ls-tree -r --object-only "$tree" | "$program" pack-objects -q --threads=1 --stdout
    "$program" grep --threads=3 -n alloc
}

run_sort() {
    seq 200000 | rev | "$program" --parallel=2 -S 2M -T .
}

run_cc() {
    "$program" -O2 -S -D_GNU_SOURCE -I "$source/include" -I "$scratch/src" -o - \
        "$scratch/src/base/text.c"
}

cp -r "$source/src" "$scratch"
for heap in glibc tarn; do
    mkdir "$scratch/$heap"
    (
        cd "$scratch/$heap"
        if [ $heap = tarn ]; then
            export LD_PRELOAD="$library"
            grep -q libtarn_malloc /proc/self/maps
        fi
        "run_$name" >output 2>errors || { cat errors && exit 1; }
    )
done
test -s "$scratch/glibc/output"
diff "$scratch/glibc/errors" "$scratch/tarn/errors"
cmp "$scratch/glibc/output" "$scratch/tarn/output"
