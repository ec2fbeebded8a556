"""Tarn's GPU memory pools for PyTorch and CuPy.

Call `tarn.torch.install()`, `tarn.cupy.install()` or both. They share one pool on each GPU.
"""

import dataclasses

from . import _native, cupy, torch
from ._native import Error

__all__ = ["Error", "Stats", "cupy", "stats", "torch", "trim"]


@dataclasses.dataclass(frozen=True)
class Stats:
    """The state of one GPU's pool."""

    live_bytes: int
    reserved_bytes: int
    peak_reserved_bytes: int
    pending_bytes: int
    cached_bytes: int
    provider_calls: int
    peak_live_bytes: int
    allocations: int
    cache_hits: int
    cache_misses: int


def stats(device: int = 0) -> Stats:
    """The statistics of a GPU's pool: all zero until its first allocation."""
    native = _native.Stats()
    _native.check(_native.library.tarn_python_stats(device, native))
    return Stats(**{field.name: getattr(native, field.name) for field in dataclasses.fields(Stats)})


def trim() -> None:
    """Returns every pool's idle memory to the driver, after waiting for pending frees."""
    _native.check(_native.library.tarn_python_trim())
