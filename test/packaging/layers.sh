#!/bin/sh
# Fails if a folder includes a header of one that comes after it in the design's table of layers.
# Usage: layers.sh SOURCE_FOLDER
set -eu
cd "$1"

awk '
function complain(message) {
    print message
    failures++
}

# The longest name in the table that the path starts with; 0 if there is none.
function rank_of(path) {
    while (!(path in rank) && sub("[/.][^/.]*$", "", path))
        continue
    return (path in rank) ? rank[path] : 0
}

function folder_of(path) {
    sub("/[^/]*$", "", path)
    return path
}

FILENAME ~ /\.md$/ {
    if (/^#/)
        in_layers = /Layers/
    if (in_layers && /^\| `/) {
        split($0, cells, "|")
        count = split(cells[2], names, "`")
        for (i = 2; i < count; i += 2) {
            sub(/\.c$/, "", names[i])
            rank[names[i]] = ++layers
        }
    }
    next
}

FNR == 1 && !rank_of(FILENAME) { complain(FILENAME " is in no layer of docs/design.md") }

/^#include "/ {
    split($0, words, "\"")
    header = words[2] ~ /^(pools|providers)\// ? words[2] : "src/" words[2]
    if (words[2] !~ /\// && header != "src/registry.h")
        next
    includes++
    if (folder_of(header) == folder_of(FILENAME))
        next
    if (header == "src/registry.h" && FILENAME ~ /^src\/(device|ipc|api)\//)
        next
    if (!rank_of(header) || rank_of(header) >= rank_of(FILENAME))
        complain(FILENAME ":" FNR ": " header " is not in an earlier layer of docs/design.md")
}

END {
    print includes + 0 " includes checked against " layers + 0 " layers"
    exit failures || !includes
}
' docs/design.md src/*.[ch] src/*/*.[ch] providers/*/*.[ch] pools/*/*.[ch]
