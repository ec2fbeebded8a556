"""PyTorch and CuPy on a real GPU. Nothing here is timed, so all the processes run at once."""

import functools
import importlib.util
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import pytest

from tarn import _native

PROGRAMS_FILE = Path(__file__).parents[2] / "benchmark" / "programs.py"
PROGRAMS = {
    "gpt2-train": ("torch", "transformers"),
    "graph-replay": ("torch",),
    "cupy-solver": ("cupy",),
}
NEEDS = PROGRAMS | {name: needs for name, (_, needs) in cases.CASES.items()}


@functools.cache
def has(need):
    if need in ("a GPU", "two GPUs"):
        return bool(_native.library.tarn_python_pool(need == "two GPUs"))
    return importlib.util.find_spec(need) is not None


def missing(name):
    return [need for need in ("a GPU", *NEEDS[name]) if not has(need)]


def run(*arguments):
    command = [sys.executable, "-X", "faulthandler", *map(str, arguments)]
    # On a hang, SIGABRT makes the fault handler print every thread's stack.
    command = ["timeout", "--signal=ABRT", "--kill-after=5", "100", *command]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.fixture(scope="module")
def output(request):
    """Starts what the selected tests need, and gives a function that waits for one's output."""
    names = {
        item.callspec.params["name"]
        for item in request.session.items
        if "output" in item.fixturenames
    }
    with ThreadPoolExecutor(2 * len(NEEDS)) as executor:
        runs = {}
        for name in names:
            if missing(name):
                continue
            if name in PROGRAMS:
                for allocator in ("default", "tarn"):
                    runs[name, allocator] = executor.submit(run, PROGRAMS_FILE, name, allocator)
            else:
                runs[name, "tarn"] = executor.submit(run, cases.__file__, name)

        def wait(name, allocator="tarn"):
            if missing(name):
                pytest.skip(f"needs {' and '.join(missing(name))}")
            done = runs[name, allocator].result()
            if done.returncode != 0 or "Exception ignored" in done.stderr:
                report = f"{name} on {allocator}: status {done.returncode}\n{done.stderr[-2500:]}"
                pytest.fail(report, pytrace=False)
            return done.stdout

        yield wait


@pytest.mark.parametrize("name", cases.CASES)
def test_case(output, name):
    output(name)


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_are_those_of_the_default_allocator(output, name):
    expected, actual = json.loads(output(name, "default")), json.loads(output(name))
    assert all(map(math.isfinite, expected["results"]))
    assert actual["peak_reserved"] > 0
    assert actual["results"] == expected["results"]


@pytest.mark.parametrize("name", ["gpt2-train"])
def test_peak_reserved_is_below_the_default_allocator(output, name):
    default, on_tarn = json.loads(output(name, "default")), json.loads(output(name))
    assert on_tarn["peak_reserved"] < default["peak_reserved"]
