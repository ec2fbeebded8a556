"""Makes Tarn PyTorch's CUDA allocator. No Python runs when a tensor is allocated or freed."""

import ctypes
import functools
from pathlib import Path

from . import _native

_LIBRARY = str(Path(__file__).with_name("libtarn_torch.so"))
_HOOKS = {
    "set_record_stream_fn": "tarn_torch_record_stream",
    "set_reset_fn": "tarn_torch_empty_cache",
    "set_begin_allocate_to_pool": "tarn_torch_begin_capture",
    "set_end_allocate_to_pool_fn": "tarn_torch_end_capture",
    "set_release_pool": "tarn_torch_release_graph",
}

# c10::Error::Error(c10::SourceLocation, std::string), and typeid(c10::OutOfMemoryError).
_ERROR_CONSTRUCTOR = (
    "_ZN3c105ErrorC1ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
)
_OUT_OF_MEMORY_TYPE = "_ZTIN3c1016OutOfMemoryErrorE"


def install(settings: str | None = None) -> None:
    """Call before PyTorch first uses a GPU.

    `settings` is the "key=value,..." of a spec, such as "limit=8G", for each GPU's pool.
    """
    _native.configure(settings)
    _replace_allocator()


@functools.cache
def _replace_allocator() -> None:
    import torch

    if torch.version.cuda is None:
        raise RuntimeError(f"PyTorch {torch.__version__} was built without CUDA")
    if torch.cuda.is_initialized():
        raise RuntimeError("call tarn.torch.install() before PyTorch first uses a GPU")

    core = ctypes.CDLL(torch._C.__file__)
    hooks = ctypes.CDLL(_LIBRARY)
    hooks.tarn_torch_set_error_type.argtypes = (ctypes.c_void_p, ctypes.c_void_p)
    hooks.tarn_torch_set_error_type(
        _native.address(_ERROR_CONSTRUCTOR, core), _native.address(_OUT_OF_MEMORY_TYPE, core)
    )
    allocator = torch.cuda.memory.CUDAPluggableAllocator(
        _LIBRARY, "tarn_torch_alloc", "tarn_torch_free"
    )
    for setter, hook in _HOOKS.items():
        getattr(allocator.allocator(), setter)(_native.address(hook, hooks))
    torch.cuda.memory.change_current_allocator(allocator)
