"""The hook library and libtarn beneath it, through ctypes."""

import ctypes
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p, py_object
from pathlib import Path

OUT_OF_MEMORY = 2


class Error(RuntimeError):
    """A failure in Tarn. `status` is its tarn_status."""

    status: int


class Stats(ctypes.Structure):
    """tarn_stats."""

    _fields_ = (
        ("live_bytes", c_size_t),
        ("reserved_bytes", c_size_t),
        ("peak_reserved_bytes", c_size_t),
        ("provider_calls", c_uint64),
        ("pending_bytes", c_size_t),
        ("cached_bytes", c_size_t),
        ("peak_live_bytes", c_size_t),
        ("allocations", c_uint64),
        ("cache_hits", c_uint64),
        ("cache_misses", c_uint64),
        ("reserved", c_uint64 * 12),
    )


library = ctypes.CDLL(str(Path(__file__).with_name("libtarn_python.so")))
library.tarn_last_error.restype = c_char_p
library.tarn_python_configure.argtypes = (c_char_p,)
library.tarn_python_stats.argtypes = (c_int, POINTER(Stats))
library.tarn_python_release_capture.argtypes = (c_int, c_uint64)
library.tarn_cupy_lease.argtypes = (c_int, c_void_p, c_bool, py_object, c_void_p, c_void_p)
library.tarn_cupy_lease.restype = c_void_p
library.tarn_cupy_end_lease.argtypes = (c_void_p,)
library.tarn_cupy_capture_id.argtypes = (c_void_p, POINTER(c_uint64))


def address(symbol: str, where: ctypes.CDLL = library) -> int:
    """The address of a symbol in a library or its dependencies; 0 if there is none."""
    return ctypes.cast(getattr(where, symbol, None), c_void_p).value or 0  # type: ignore[arg-type]


def last_error() -> Error:
    """This thread's latest failure."""
    status = library.tarn_last_status()
    error = Error(library.tarn_last_error().decode(errors="replace"))
    error.status = status
    return error


def check(status: int) -> None:
    if status != 0:
        raise last_error()


def configure(settings: str | None) -> None:
    if settings is None:
        return
    if not isinstance(settings, str):
        raise TypeError(f'settings must be a string such as "limit=8G", not {settings!r}')
    if "\0" in settings:
        raise ValueError("settings must not contain a null character")
    check(library.tarn_python_configure(settings.encode()))
