"""Runs checked.c under a memory checker: test_checkers.py SUITE, with the program in CHECKED."""

import os
import subprocess
import unittest

POOLS = ["host", "host,pool=proxy"]


class Checker:
    command = ()

    def run_case(self, case, spec="host", conf=""):
        return subprocess.run(
            [*self.command, os.environ["CHECKED"], case, spec],
            env={**os.environ, "TARN_CONF": conf},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    def assert_reported(self, text, *arguments):
        with self.subTest(arguments):
            done = self.run_case(*arguments)
            self.assertIn(text, done.stderr)
            self.assertIn(arguments[0], done.stderr)
            self.assertNotIn(done.returncode, (0, 3))

    def assert_clean(self, *arguments):
        with self.subTest(arguments):
            done = self.run_case(*arguments)
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_an_overrun_by_one_byte_is_reported(self):
        for spec in POOLS:
            self.assert_reported(self.bad_write, "overrun", spec)
        self.assert_reported(self.bad_write, "overrun_of_a_full_class")
        self.assert_reported(self.bad_write, "overrun_after_shrinking")

    def test_use_after_free_is_reported_after_more_allocations(self):
        for spec in POOLS:
            self.assert_reported(self.stale_write, "use_after_free", spec)

    def test_correct_programs_are_not_reported(self):
        for spec in POOLS:
            self.assert_clean("correct_use", spec)
        for case in ("filling_a_limit", "lent_memory", "pointers_in_a_block"):
            self.assert_clean(case)

    def test_checking_can_be_switched_off(self):
        self.assert_clean("overrun", "host", "check=off")
        self.assert_clean("pointers_in_a_block", "host", "check=off")


class Asan(Checker, unittest.TestCase):
    bad_write = stale_write = "WRITE of size 1"

    def test_pointers_left_in_a_freed_block_are_leaks(self):
        self.assert_reported("detected memory leaks", "pointers_in_a_freed_block")

    @unittest.skipUnless("GPU" in os.environ, "needs a fake driver")
    def test_pinned_memory_is_checked_and_device_memory_never(self):
        gpu = os.environ["GPU"]
        self.assert_reported(self.bad_write, "overrun", f"{gpu},kind=pinned")
        for kind in ("device", "shared"):
            self.assert_clean("nothing_is_poisoned", f"{gpu},kind={kind}")


class Valgrind(Checker, unittest.TestCase):
    command = (
        "valgrind",
        "--quiet",
        "--error-exitcode=9",
        "--leak-check=full",
        "--show-possibly-lost=no",
        "--errors-for-leak-kinds=definite",
    )
    bad_write = "Invalid write of size 1"
    stale_write = "inside a block of size 100 free'd"


if __name__ == "__main__":
    unittest.main()
