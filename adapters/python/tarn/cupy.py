"""Makes Tarn CuPy's allocator. Python picks the current stream's lease; the rest is in C."""

import ctypes
import functools
import gc
from threading import get_ident
from typing import Any

from . import _native

# Leases stay open for this many of the latest (stream, device, thread), even with no live block.
_CACHED_LEASES = 64

_RETAIN = _native.address("Py_IncRef", ctypes.pythonapi)
_RELEASE = _native.address("Py_DecRef", ctypes.pythonapi)
_ALLOC = _native.address("tarn_cupy_alloc")
_FREE = _native.address("tarn_cupy_free")

_never_destroyed: list[object] = []


class _Lease:
    """Keeps a stream alive while Tarn knows of it. Each block holds a reference to its lease."""

    handle = None

    def __init__(self, stream: Any, device: int, thread: int) -> None:
        from cupy import cuda

        del thread  # only part of the cache's key: the per-thread stream differs between threads
        self.stream = stream
        # Module globals may be gone by the time that __del__ runs.
        self._end = _native.library.tarn_cupy_end_lease
        self._keep = _never_destroyed.append
        owns_stream = isinstance(stream, cuda.Stream)
        self.handle = _native.library.tarn_cupy_lease(
            device, stream.ptr, owns_stream, self, _RETAIN, _RELEASE
        )
        if not self.handle:
            raise _native.last_error()
        self.malloc = cuda.CFunctionAllocator(self.handle, _ALLOC, _FREE, None).malloc

    def __del__(self) -> None:
        if self.handle and self._end(self.handle) != 0:
            self._keep(self.stream)


_lease = functools.lru_cache(_CACHED_LEASES, typed=True)(_Lease)


def install(settings: str | None = None) -> None:
    """Arrays allocated from now on come from Tarn.

    `settings` is the "key=value,..." of a spec, such as "limit=8G", for each GPU's pool.
    """
    from cupy import cuda

    _native.configure(settings)
    current_stream, current_device = cuda.get_current_stream, cuda.get_device_id
    has_one_gpu = cuda.runtime.getDeviceCount() == 1
    latest: tuple[Any, int, int, Any] = (None, 0, 0, None)

    # This runs for every array, so it asks CuPy for as little as it can.
    def allocate(size: int) -> object:
        nonlocal latest
        device = 0 if has_one_gpu else current_device()
        stream, thread = current_stream(device), get_ident()
        latest_stream, latest_device, latest_thread, lease = latest
        if stream is not latest_stream or device != latest_device or thread != latest_thread:
            lease = _lease(stream, device, thread)
            latest = (stream, device, thread, lease)
        pointer = lease.malloc(size)
        return pointer if pointer.ptr or not size else _retry(lease, size)

    cuda.set_allocator(allocate)


def _retry(lease: _Lease, size: int) -> object:
    """Collects garbage before giving up, as CuPy's own pool does."""
    from cupy import cuda

    gc.collect()
    pointer = lease.malloc(size)
    if pointer.ptr:
        return pointer
    cause = _native.last_error()
    if cause.status != _native.OUT_OF_MEMORY:
        raise cause
    error = cuda.memory.OutOfMemoryError(size, -1)
    error.args = (f"Tarn: {cause}",)
    raise error


def capture_id() -> int:
    """The id of the current stream's capture, for `release_capture`; 0 if it is not capturing."""
    from cupy import cuda

    lease = _lease(cuda.get_current_stream(), cuda.get_device_id(), get_ident())
    result = ctypes.c_uint64()
    _native.check(_native.library.tarn_cupy_capture_id(lease.handle, result))
    return result.value


def release_capture(capture: int) -> None:
    """Waits for the current device, then frees what a graph held. Never launch that graph again."""
    from cupy import cuda

    _native.check(_native.library.tarn_python_release_capture(cuda.get_device_id(), capture))
