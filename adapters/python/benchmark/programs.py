"""Runs one program on one allocator: programs.py PROGRAM default|tarn

Prints a line of JSON for a first pass, then one more for each line on standard input.
"""

import dataclasses
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import tarn


@dataclasses.dataclass
class Program:
    steps: int
    run: Callable[[], list[float]]  # one pass; its results have come back from the GPU
    default_peak: Callable[[], int]


def start_torch(on_tarn: bool) -> Any:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    import torch

    if on_tarn:
        tarn.torch.install()
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.manual_seed(0)
    return torch


def gpt2_train(on_tarn: bool) -> Program:
    """GPT-2 small with random weights, batches of 4 and lengths that vary."""
    torch = start_torch(on_tarn)
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(attn_implementation="eager", use_cache=False)
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    lengths = (200, 96, 330, 512, 150, 420, 640, 270, 768, 64, 590, 700)
    batches = [torch.randint(config.vocab_size, (4, length)).cuda() for length in lengths]

    def step(tokens: Any) -> Any:
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    def run() -> list[float]:
        return list(torch.stack([step(tokens) for tokens in batches]).tolist())

    return Program(len(batches), run, torch.cuda.max_memory_reserved)


def graph_replay(on_tarn: bool) -> Program:
    """A captured training step, replayed between allocations that would overwrite its memory."""
    torch = start_torch(on_tarn)
    nn = torch.nn
    model = nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.Linear(4096, 1024)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    inputs = torch.randn(256, 1024, device="cuda")

    def step() -> Any:
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs), inputs)
        loss.backward()
        optimizer.step()
        return loss.detach()

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        loss = step()

    def replay(index: int) -> Any:
        bystander = torch.full((256 * 1024 * (1 + index % 4),), 7.0, device="cuda")
        inputs.normal_()
        graph.replay()
        return torch.stack([loss, bystander.min(), bystander.max()])

    def run() -> list[float]:
        assert model is not None  # the graph does not keep the weights alive, so this does
        return list(torch.cat([replay(index) for index in range(200)]).tolist())

    return Program(200, run, torch.cuda.max_memory_reserved)


def cupy_solver(on_tarn: bool) -> Program:
    """Conjugate gradients for Poisson's equation, on grids of several sizes."""
    import cupy

    if on_tarn:
        tarn.cupy.install()
    sides, iterations = (300, 1500, 700, 2200, 1100), 60

    def laplacian(u: Any) -> Any:
        result = 4.0 * u
        result[1:] -= u[:-1]
        result[:-1] -= u[1:]
        result[:, 1:] -= u[:, :-1]
        result[:, :-1] -= u[:, 1:]
        return result

    def solve(side: int) -> float:
        x = cupy.zeros((side, side))
        residual = direction = x + 1.0
        norm = (residual * residual).sum()
        for _ in range(iterations):
            image = laplacian(direction)
            length = norm / (direction * image).sum()
            x = x + length * direction
            residual = residual - length * image
            previous, norm = norm, (residual * residual).sum()
            direction = residual + norm / previous * direction
        return float(x.sum())

    return Program(
        len(sides) * iterations,
        lambda: [solve(side) for side in sides],
        cupy.get_default_memory_pool().total_bytes,
    )


PROGRAMS = {"gpt2-train": gpt2_train, "graph-replay": graph_replay, "cupy-solver": cupy_solver}
ALLOCATORS = ("default", "tarn")


def main(name: str, allocator: str) -> None:
    reports, sys.stdout = sys.stdout, sys.stderr  # libraries print too
    on_tarn = allocator == "tarn"
    program = PROGRAMS[name](on_tarn)
    while True:
        start = time.perf_counter()
        results = program.run()
        step_ms = (time.perf_counter() - start) * 1000 / program.steps
        peak = tarn.stats().peak_reserved_bytes if on_tarn else program.default_peak()
        report = {"results": results, "step_ms": step_ms, "peak_reserved": peak}
        print(json.dumps(report), file=reports, flush=True)
        if not sys.stdin.readline():
            return


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in PROGRAMS or sys.argv[2] not in ALLOCATORS:
        sys.exit(f"usage: programs.py {'|'.join(PROGRAMS)} {'|'.join(ALLOCATORS)}")
    main(*sys.argv[1:])
