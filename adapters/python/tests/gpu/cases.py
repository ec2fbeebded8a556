"""Behaviour on a real GPU. An allocator is installed once, so each case needs its own process:
cases.py NAME"""

import gc
import sys
import threading

import pytest

import tarn

MIB = 1 << 20
SECOND_OF_CYCLES = 2 * 10**9
CASES = {}


def case(*needs):
    def register(function):
        CASES[function.__name__] = (function, needs)
        return function

    return register


def torch_on_tarn(settings=None):
    import torch

    tarn.torch.install(settings)
    return torch


def cupy_on_tarn(settings=None):
    import cupy

    tarn.cupy.install(settings)
    return cupy


def filled(torch, mib, value, device="cuda"):
    return torch.full((mib * MIB,), value, dtype=torch.uint8, device=device)


def holds(tensor, value):
    return (tensor.min().item(), tensor.max().item()) == (value, value)


@case("torch")
def torch_raises_out_of_memory_and_recovers():
    torch = torch_on_tarn("limit=1G")
    first = filled(torch, 600, 1)
    with pytest.raises(torch.OutOfMemoryError, match=r"CUDA out of memory\. Tarn: .*limit"):
        filled(torch, 600, 2)
    assert holds(first, 1)
    del first
    assert holds(filled(torch, 900, 3), 3)
    assert tarn.stats().peak_reserved_bytes <= 1024 * MIB
    assert torch.empty(0, device="cuda").numel() == 0


@case("torch")
def record_stream_delays_reuse():
    torch = torch_on_tarn()
    side = torch.cuda.Stream()

    def copy_survives(record):
        torch.cuda.empty_cache()  # leaves the source as the only block to reuse
        source, copy = filled(torch, 64, 1), filled(torch, 64, 0)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(SECOND_OF_CYCLES)
            copy.copy_(source)
        if record:
            source.record_stream(side)
        del source
        overwriters = [filled(torch, 64, 2) for _ in range(4)]
        torch.cuda.synchronize()
        assert all(holds(tensor, 2) for tensor in overwriters)
        return holds(copy, 1)

    assert copy_survives(record=True)
    assert not copy_survives(record=False), "this case cannot see a block that is reused early"


@case("torch")
def empty_cache_returns_idle_memory():
    torch = torch_on_tarn()
    kept, dropped = filled(torch, 1, 1), filled(torch, 2048, 2)
    assert tarn.stats().live_bytes >= 2049 * MIB
    torch.cuda._sleep(SECOND_OF_CYCLES // 10)
    del dropped
    torch.cuda.empty_cache()
    assert tarn.stats().reserved_bytes < 512 * MIB
    assert holds(kept, 1)
    del kept
    torch.cuda.empty_cache()
    assert tarn.stats().reserved_bytes == 0


@case("torch")
def a_graph_holds_its_memory_until_it_is_deleted():
    torch = torch_on_tarn()
    source, result = filled(torch, 256, 1), filled(torch, 256, 0)
    result.copy_(source + 1)
    torch.cuda.empty_cache()
    before = tarn.stats()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result.copy_((source + 1) + 1)
    torch.cuda.empty_cache()
    assert tarn.stats().reserved_bytes >= before.reserved_bytes + 256 * MIB

    bystanders = [filled(torch, 256, 9) for _ in range(3)]
    graph.replay()
    assert holds(result, 3)
    assert all(holds(tensor, 9) for tensor in bystanders)

    source.fill_(5)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SECOND_OF_CYCLES // 10)
        graph.replay()
    del graph, bystanders
    torch.cuda.empty_cache()
    torch.cuda.synchronize()
    assert holds(result, 7)
    assert tarn.stats().reserved_bytes < before.reserved_bytes + 256 * MIB


@case("torch", "two GPUs")
def tensors_move_between_gpus():
    torch = torch_on_tarn()
    there = filled(torch, 64, 4, "cuda:0").to("cuda:1") + 1
    there.record_stream(torch.cuda.Stream("cuda:0"))
    assert tarn.stats(1).live_bytes >= 64 * MIB
    assert holds(there.to("cuda:0"), 5)


@case("torch")
def installing_late_is_refused():
    import torch

    torch.zeros(1, device="cuda")
    with pytest.raises(RuntimeError, match="before PyTorch first uses a GPU"):
        tarn.torch.install()


@case("cupy")
def cupy_raises_out_of_memory_and_recovers():
    cupy = cupy_on_tarn("limit=1G")
    cycle = [cupy.empty(600 * MIB, "u1")]
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError, match=r"Tarn: .*limit"):
        cupy.empty(600 * MIB, "u1")
    cycle.append(cycle)
    del cycle
    assert not cupy.zeros(900 * MIB, "u1")[-4:].get().any()
    assert cupy.empty(0).size == 0


@case("cupy")
def cupy_arrays_outlive_their_streams():
    cupy = cupy_on_tarn()
    arrays = []
    for value in range(300):
        with cupy.cuda.Stream(non_blocking=True):
            arrays.append(cupy.full(MIB, value, "i4") + 1)
    cupy.cuda.Device().synchronize()
    assert [int(array.get()[-1]) for array in arrays] == list(range(1, 301))
    arrays.clear()
    tarn.trim()
    assert tarn.stats().reserved_bytes == 0


@case("cupy")
def cupy_per_thread_streams_work():
    cupy = cupy_on_tarn()
    arrays = {}

    def work(value):
        with cupy.cuda.Stream.ptds:
            array = cupy.full(MIB, value, "i4")
            for _ in range(50):
                array = array + 1
            arrays[value] = array

    threads = [threading.Thread(target=work, args=(value,)) for value in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [int(arrays.pop(value).get()[-1]) for value in range(4)] == [50, 51, 52, 53]
    tarn.trim()
    assert tarn.stats().reserved_bytes == 0


@case("cupy")
def a_cupy_graph_holds_its_memory_until_it_is_released():
    cupy = cupy_on_tarn()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        array = cupy.full(16 * MIB, 0, "i4")
        cupy.add(array + 1, 1, out=array)
        stream.begin_capture()
        capture = tarn.cupy.capture_id()
        cupy.add(array + 1, 1, out=array)
        graph = stream.end_capture()
        bystander = cupy.full(16 * MIB, 9, "i4")
        graph.launch()
        assert (array.get() == 4).all()
        assert (bystander.get() == 9).all()
    del array, bystander, graph
    tarn.trim()
    assert tarn.stats().reserved_bytes >= 64 * MIB
    tarn.cupy.release_capture(capture)
    tarn.trim()
    assert tarn.stats().reserved_bytes == 0


@case("torch", "cupy")
def torch_and_cupy_share_one_pool():
    torch, cupy = torch_on_tarn("limit=1G"), cupy_on_tarn()
    tensor = filled(torch, 700, 6)
    assert cupy.from_dlpack(tensor)[-1:].get()[0] == 6
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.empty(700 * MIB, "u1")
    del tensor
    gc.collect()
    array = cupy.zeros(700 * MIB, "u1")
    assert holds(torch.from_dlpack(array), 0)
    assert 700 * MIB <= tarn.stats().live_bytes <= tarn.stats().peak_reserved_bytes <= 1024 * MIB


@case("torch", "cupy")
def memory_that_is_live_at_exit_is_freed_quietly():
    torch, cupy = torch_on_tarn(), cupy_on_tarn()
    with cupy.cuda.Stream():
        sys.survivors = [filled(torch, 8, 1), cupy.zeros(MIB), torch.cuda.CUDAGraph()]
    with torch.cuda.graph(sys.survivors[2]):
        sys.survivors.append(sys.survivors[0].clone())
    sys.survivors.append(sys.survivors)
    assert tarn.stats().live_bytes >= 24 * MIB


if __name__ == "__main__":
    try:
        CASES[sys.argv[1]][0]()
    finally:
        print(tarn.stats(), file=sys.stderr)
