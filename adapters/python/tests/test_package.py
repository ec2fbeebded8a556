"""The package without PyTorch or CuPy, on the fake driver."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import unittest

import tarn
from tarn import _native

MIB = 1 << 20


def libraries_after_import(name, first=None):
    program = (
        f"import ctypes; ctypes.CDLL({first!r}); import tarn\n"
        "print(*{line.split()[-1] for line in open('/proc/self/maps')})"
    )
    paths = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    return [path for path in paths if name in path]


class PackageTest(unittest.TestCase):
    def test_statistics_follow_allocation_and_trim(self):
        self.assertEqual(tarn.stats(), tarn.Stats(*[0] * 10))
        library = ctypes.CDLL(tarn.torch._LIBRARY)
        library.tarn_torch_alloc.restype = ctypes.c_void_p
        block = library.tarn_torch_alloc(ctypes.c_size_t(64 * MIB), 0, None)
        self.assertEqual(tarn.stats().live_bytes, 64 * MIB)
        self.assertGreater(tarn.stats().provider_calls, 0)
        self.assertEqual(library.tarn_free(ctypes.c_void_p(block)), 0)
        tarn.trim()
        self.assertEqual(tarn.stats().reserved_bytes, 0)
        self.assertEqual((tarn.stats().peak_live_bytes, tarn.stats().allocations), (64 * MIB, 1))
        self.assertGreaterEqual(tarn.stats().peak_reserved_bytes, 64 * MIB)
        with self.assertRaisesRegex(tarn.Error, "already open"):
            tarn.torch.install("limit=1G")

    def test_bad_arguments_name_the_cause(self):
        with self.assertRaisesRegex(tarn.Error, "device -1"):
            tarn.stats(-1)
        with self.assertRaisesRegex(TypeError, "limit=8G"):
            tarn.torch.install(8 << 30)
        with self.assertRaisesRegex(ValueError, "null character"):
            tarn.torch.install("limit=1G\0")
        with self.assertRaisesRegex(tarn.Error, "longer than"):
            tarn.torch.install("x" * 5000)

    def test_every_hook_is_exported(self):
        library = ctypes.CDLL(tarn.torch._LIBRARY)
        for hook in (*tarn.torch._HOOKS.values(), "tarn_cupy_alloc", "tarn_cupy_free"):
            self.assertNotEqual(_native.address(hook, library), 0, hook)

    def test_a_library_that_is_already_loaded_is_shared(self):
        with tempfile.TemporaryDirectory() as folder:
            copy = os.path.realpath(shutil.copy(os.environ["TARN_LIBRARY"], folder))
            self.assertEqual(libraries_after_import("libtarn.so", first=copy), [copy])

    def test_importing_leaves_the_choice_of_cpp_runtime_to_pytorch(self):
        self.assertEqual(libraries_after_import("libstdc++"), [])


if __name__ == "__main__":
    unittest.main()
