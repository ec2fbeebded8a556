#!/usr/bin/env python3
"""Compares programs on glibc and on libtarn_malloc.so: medians of interleaved runs."""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]

PYTHON = {
    "python-start": "pass",
    "python-json": """
import json
rows = [{"text": "x" * (i % 2000), "row": list(range(i % 100))} for i in range(30000)]
for _ in range(2): rows = json.loads(json.dumps(rows))""",
    "python-ast": """
import argparse, ast, inspect
trees = [ast.parse(inspect.getsource(argparse)) for _ in range(15)]
for tree in trees: compile(tree, "", "exec")""",
    "python-growth": """
one, other, items = bytearray(), bytearray(), []
for i in range(30000): one += b"x" * 4000; other += b"y" * 1000; items.extend(range(100))""",
    "python-buffers": """
import random
random.seed(1)
sparse = bytes(1 << 30)
live = [b""] * 50
for i in range(3000): live[random.randrange(50)] = b"x" * int(2 ** random.uniform(14, 23))""",
    "python-threads": """
import concurrent.futures, zlib
text = bytes(range(256)) * 64
def work(_):
    for _ in range(1500): zlib.decompress(zlib.compress(text, 1))
list(concurrent.futures.ThreadPoolExecutor(4).map(work, range(4)))""",
}

PERL = """my %h; for my $r (1..3) { $h{"key$_"} = ["x" x ($_ % 200), $r] for 1..150000;
delete $h{"key" . 2 * $_} for 1..75000 }"""

PREPARE = """
cc -O2 -D_GNU_SOURCE -o measure {top}/benchmark/malloc/measure.c
seq 1000000 | rev > lines
printf '#include <regex>\\nbool f(char *s) {{ return std::regex_match(s, std::regex(s)); }}' > r.cpp
"""

PREPARE_GIT = """
git -c init.defaultBranch=main init -q
for part in src pools providers test; do
    cp -r {top}/$part . && git add $part
    git -c user.name=a -c user.email=a@a commit -qm $part
done
"""


def programs() -> dict[str, list[str]]:
    includes = [f"-I{TOP / folder}" for folder in ("include", "src")]
    source = str(TOP / "src/base/settings.c")
    return {
        "true": ["true"],
        "sort": ["sort", "--parallel=2", "lines"],
        "git-log": ["git", "log", "-p", "--stat", "-C", "--find-copies-harder"],
        "git-repack": ["git", "repack", "-adfq", "--threads=2"],
        "cc": ["cc", "-O2", "-S", "-D_GNU_SOURCE", *includes, "-o-", source],
        "c++": ["c++", "-S", "-o-", "r.cpp"],
        "perl-hash": ["perl", "-e", PERL],
        **{name: [sys.executable, "-c", text] for name, text in PYTHON.items()},
        "python-objects": [
            "env",
            "PYTHONMALLOC=malloc",
            sys.executable,
            "-c",
            PYTHON["python-ast"],
        ],
    }


def measure(folder: str, preload: str, command: list[str]) -> list[float]:
    result = subprocess.run(
        ["./measure", preload, *command], cwd=folder, check=True, stdout=subprocess.PIPE
    )
    return [float(word) for word in result.stdout.split()]


def compare(folder: str, library: str, command: list[str], runs: int) -> str:
    samples: dict[str, list[list[float]]] = {"": [], library: []}
    for run in range(runs):
        for preload in sorted(samples, reverse=run % 2 == 1):
            samples[preload].append(measure(folder, preload, command))
    glibc, tarn = (
        [statistics.median(column) for column in zip(*rows, strict=True)]
        for rows in samples.values()
    )
    scales = (1000, 1000, 1 / 1024, 1)
    return "".join(
        f"{base * scale:11.1f} {ours / base:5.2f}x"
        for base, ours, scale in zip(glibc, tarn, scales, strict=True)
    )


def main() -> None:
    known = programs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libtarn_malloc.so")
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(known)}; by default all"
    )
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    if not arguments.library.is_file():
        parser.error(f"{arguments.library} is not a file")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if unknown := set(arguments.names) - set(known):
        parser.error(f"unknown programs: {', '.join(sorted(unknown))}")

    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    with tempfile.TemporaryDirectory() as folder:
        script = PREPARE + (PREPARE_GIT if shutil.which("git") else "")
        subprocess.run(
            ["sh", "-ec", script.format(top=shlex.quote(str(TOP)))],
            cwd=folder,
            check=True,
        )
        titles = ("wall ms", "user+sys ms", "peak RSS MiB", "page faults")
        print(f"{'glibc, then Tarn':16}" + "".join(f"{title:>18}" for title in titles))
        for name in arguments.names or known:
            command = known[name]
            row = f"  skipped: there is no {command[0]}"
            if shutil.which(command[0]):
                row = compare(
                    folder, str(arguments.library.resolve()), command, arguments.runs
                )
            print(f"{name:16}{row}", flush=True)


if __name__ == "__main__":
    main()
