#!/bin/sh
# The suite takes a spec that names a file, new or old, and leaves its folder as it was.
set -eu
folder=$(mktemp -d tarn-named-XXXXXX)
trap 'rm -r "$folder"' EXIT
printf precious >"$folder/old.bin"
"$1" --spec "host,file=$folder/new.bin"
"$1" --spec "host,file=$folder/old.bin,file_mode=overwrite,pool=proxy"
test "$(ls "$folder")" = old.bin
printf precious | cmp - "$folder/old.bin"
