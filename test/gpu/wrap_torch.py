"""Wraps a PyTorch tensor through the C interface. Usage: wrap_torch.py LIBTARN"""

import ctypes
import sys
import unittest
from ctypes import byref, c_bool, c_int, c_size_t, c_uint64, c_void_p

SKIPPED = 77
OK, INVALID_ARGUMENT, UNKNOWN_POINTER = 0, 1, 3
CUDA, DEVICE_KIND = 1, 3
COUNT = 1000

try:
    import torch
except ImportError:
    torch = None

Deleter = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, c_void_p)


class PointerInfo(ctypes.Structure):
    _fields_ = (
        ("handles", c_void_p * 4),
        ("region_base", c_void_p),
        ("region_size", c_size_t),
        ("region_id", c_uint64),
        ("backend", c_int),
        ("device_ordinal", c_int),
        ("kind", c_int),
        ("cpu_accessible", c_bool),
        ("reserved", c_uint64 * 3),
    )


class WrapOptions(ctypes.Structure):
    _fields_ = (
        ("device", c_void_p),
        ("kind", c_int),
        ("no_cpu_access", c_bool),
        ("deleter", Deleter),
        ("deleter_context", c_void_p),
        ("reserved", c_uint64 * 6),
    )


class WrappedTensor(unittest.TestCase):
    def setUp(self):
        self.tarn = ctypes.CDLL(sys.argv[1])
        self.tarn.tarn_last_error.restype = ctypes.c_char_p
        self.tensor = torch.arange(COUNT, dtype=torch.int32, device="cuda:0")
        self.base = c_void_p(self.tensor.data_ptr())
        self.size = c_size_t(4 * COUNT)
        torch.cuda.synchronize()

    def call(self, name, *arguments, status=OK):
        result = getattr(self.tarn, "tarn_" + name)(*arguments)
        self.assertEqual(result, status, f"{name}: {self.tarn.tarn_last_error()}")

    def describe(self, query):
        info = PointerInfo()
        self.call(query, c_void_p(self.base.value + 57), byref(info))
        self.assertEqual(
            (info.backend, info.device_ordinal, info.kind), (CUDA, 0, DEVICE_KIND)
        )
        return info

    def check_copy_and_fill(self):
        host = (ctypes.c_int32 * COUNT)()
        self.call("copy", host, self.base, self.size)
        self.assertEqual(list(host), list(range(COUNT)))
        self.call("fill", self.base, 1, self.size)
        self.assertEqual(self.tensor.tolist(), [0x01010101] * COUNT)

    def test_an_unwrapped_tensor_is_known_only_to_the_driver(self):
        self.call("query", self.base, byref(PointerInfo()), status=UNKNOWN_POINTER)
        self.describe("query_driver")
        self.check_copy_and_fill()

    def test_a_wrapped_tensor_resolves_until_its_deleter_runs(self):
        device = c_void_p()
        deleted = []
        self.call("device_open", b"cuda:0", byref(device))
        deleter = Deleter(lambda base, size, _: deleted.append((base, size)))
        self.call(
            "wrap",
            self.base,
            self.size,
            byref(WrapOptions(device=device, deleter=deleter)),
        )
        self.call("device_close", device)

        info = self.describe("query")
        self.assertEqual(
            (info.region_base, info.region_size), (self.base.value, 4 * COUNT)
        )
        self.check_copy_and_fill()
        self.call(
            "fill", self.base, 0, c_size_t(4 * COUNT + 1), status=INVALID_ARGUMENT
        )

        self.call("unwrap", self.base)
        self.assertEqual(deleted, [(self.base.value, 4 * COUNT)])
        self.call("query", self.base, byref(info), status=UNKNOWN_POINTER)


if __name__ == "__main__":
    if not torch or not torch.version.cuda or not torch.cuda.is_available():
        print("skipped: needs PyTorch and an NVIDIA GPU")
        sys.exit(SKIPPED)
    unittest.main(argv=sys.argv[:1])
