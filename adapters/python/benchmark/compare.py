"""Prints step time and peak reserved memory on Tarn beside PyTorch's and CuPy's own allocators.

The programs start and warm up together, each in its own process. Then they are timed in turns.
"""

import argparse
import json
import statistics
import subprocess
import sys
from typing import Any

import programs


class Child:
    def __init__(self, name: str, allocator: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, programs.__file__, name, allocator],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.reports: list[dict[str, Any]] = []
        self.failed = False

    def read_report(self) -> None:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if line:
            self.reports.append(json.loads(line))
        else:
            self.failed = True

    def time_a_pass(self) -> None:
        assert self.process.stdin
        if not self.failed:
            self.process.stdin.write(b"\n")
            self.read_report()

    def finish(self) -> None:
        self.process.communicate()
        self.failed |= self.process.returncode != 0

    def figures(self) -> str:
        if self.failed:
            return f"failed with status {self.process.returncode}"
        times = [report["step_ms"] for report in self.reports[1:]]
        peak = self.reports[-1]["peak_reserved"] / 2**20
        return f"{statistics.median(times):9.4f} {min(times):9.4f} {max(times):9.4f} {peak:10.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=7, help="timed passes (default 7)")
    passes = parser.parse_args().passes
    if passes < 1:
        parser.error("--passes must be at least 1")

    children = {
        (name, allocator): Child(name, allocator)
        for name in programs.PROGRAMS
        for allocator in programs.ALLOCATORS
    }
    for child in children.values():
        child.read_report()
    for _ in range(passes):
        for child in children.values():
            child.time_a_pass()
    for child in children.values():
        child.finish()

    print(f"{'program':13} {'allocator':9} {'ms a step':>9} {'min':>9} {'max':>9} {'peak MiB':>10}")
    for (name, allocator), child in children.items():
        print(f"{name:13} {allocator:9} {child.figures()}")
    return any(child.failed for child in children.values())


if __name__ == "__main__":
    sys.exit(main())
