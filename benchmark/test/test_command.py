"""Runs tarn-bench as a user does. TARN_BENCH is the command, TEST_PEER the plug-in in peer.c."""

import gzip
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BENCH = os.environ["TARN_BENCH"]
PEER = os.environ["TEST_PEER"]
TRACE = b"# three blocks\na 0 100\na 1 900\nf 0\na 2 600\nf 1\nf 2\n"
FAULTY_TRACE = b"a 0 777777\nf 0\n"


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, content, name="sample"):
        (self.folder / name).write_bytes(content)
        return name

    def bench(self, *arguments, status=0, fault=""):
        done = subprocess.run(
            [BENCH, "--peers=none", "--rounds=1", "--time=1", *arguments],
            cwd=self.folder,
            env={**os.environ, "TEST_PEER_FAULT": fault},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self, *arguments, **how):
        output = self.bench("--json", *arguments, **how).stdout
        return json.loads(output, parse_constant=self.fail)

    def refusal(self, *arguments):
        done = self.bench(*arguments, status=2)
        self.assertEqual(done.stdout, "")
        return done.stderr


class Traces(Command):
    def shape(self, content):
        (row,) = self.report("--trace", self.write(content))["rows"]
        self.assertEqual(row["results"][0]["status"], "ok")
        return row["allocations"], row["peak_live_bytes"]

    def test_spellings_read_alike(self):
        spellings = {
            "plain": TRACE,
            "gzip": gzip.compress(TRACE),
            "two gzip members": gzip.compress(TRACE[:20]) + gzip.compress(TRACE[20:]),
            "CRLF": TRACE.replace(b"\n", b"\r\n"),
            "CR": TRACE.replace(b"\n", b"\r"),
            "byte order mark": b"\xef\xbb\xbf" + TRACE,
            "blank lines": TRACE.replace(b"\n", b"\n\n \t\n"),
            "tabs": TRACE.replace(b" ", b"\t "),
            "no last newline": b"a 0 100\na 1 900\nf 0\na 2 600",
            "long comments": TRACE.replace(b"\n", b" #" + b"x" * 5000 + b"\n"),
            "longest line": TRACE.replace(b"f 0", b"f 0".ljust(1024)),
            "huge id": TRACE.replace(b" 1 ", b" 18446744073709551615 ").replace(
                b"f 1\n", b""
            ),
            "reused id": TRACE.replace(b" 2", b" 0"),
            "blocks left live": TRACE.replace(b"f 1\nf 2\n", b""),
        }
        for name, content in spellings.items():
            with self.subTest(name):
                self.assertEqual(self.shape(content), (3, 1500))

    def test_empty_blocks_replay_on_a_peer_that_refuses_them(self):
        report = self.report("--peer-library", PEER, "-t", self.write(b"a 0 0\nf 0\n"))
        self.assertEqual(
            [each["status"] for each in report["rows"][0]["results"]], ["ok", "ok"]
        )

    def test_a_bad_line_gets_file_line_and_cause(self):
        causes = {
            b"q 1": "expected 'a ID BYTES' or 'f ID', not 'q'",
            b"a 1": "the size is missing",
            b"f": "the id is missing",
            b"a 1 -5": "the size must be decimal digits, not '-5'",
            b"a 1 4K": "the size must be decimal digits, not '4K'",
            b"a 1 18446744073709551616": "the size 18446744073709551616 does not fit",
            b"a 1 18446744073709551615": "the live blocks add up to more",
            b"a 0 8": "block 0 is allocated again while it is live",
            b"f 9": "block 9 is freed but is not live",
            b"f 0 8": "unexpected '8'",
            b"a 1 8 p=0": "pool 0 has not been declared",
            b"a 1 8 align=24": "the alignment 24 is not a power of two",
            b"a 1 8 t=1 t=1": "unexpected 't=1'",
            b"f 0 s=": "the stream is missing",
            b"pool 1 host": "expected pool 0 next",
            b"pool 0 host %4": "a % in '%4' needs two hexadecimal digits",
            b"tarn-trace 1": "the version line must come first",
            b"a 1 8\0": "found a zero byte",
            b"f \x1b\xff": "the id must be decimal digits, not '\\x1b\\xff'",
            b"f 0".ljust(1025): "the line is longer than 1024 bytes",
        }
        for line, cause in causes.items():
            with self.subTest(cause):
                name = self.write(b"a 0 8\r\n\r\n" + line + b"\r\n")
                self.assertIn(f"sample:3: {cause}", self.refusal("--trace", name))

    def test_a_newer_version_is_refused(self):
        said = self.refusal("-t", self.write(b"tarn-trace 2\n" + TRACE))
        self.assertIn("has version 2, and this Tarn reads up to version 1", said)

    def test_a_recording_replays_up_to_its_cut(self):
        whole, last = b"tarn-trace 1\na 0 100 t=7\n", b"a 1 900 t=7 s=0"
        for length in range(1, len(last) + 1):
            with self.subTest(length):
                self.assertEqual(self.shape(whole + last[:length]), (1, 100))
        said = self.bench("-t", self.write(whole + last)).stderr
        self.assertIn("sample:3: the trace is cut short", said)
        said = self.refusal("-t", self.write(whole + b"a 1\n"))
        self.assertIn("sample:3: the size is missing", said)

    def test_damaged_gzip_is_refused(self):
        packed = gzip.compress(TRACE)
        for length in range(2, len(packed)):
            with self.subTest(length):
                self.assertIn(
                    "cut short", self.refusal("-t", self.write(packed[:length]))
                )
        wrong_checksum = packed[:-8] + bytes(4) + packed[-4:]
        self.assertIn("cannot unpack", self.refusal("-t", self.write(wrong_checksum)))

    def test_a_file_with_nothing_to_replay_is_refused(self):
        self.assertIn("no allocations", self.refusal("-t", self.write(b"# nothing\n")))
        self.assertIn("missing: No such file", self.refusal("-t", "missing"))
        self.assertIn("Is a directory", self.refusal("-t", "."))

    def test_bundled_traces_are_found_by_name(self):
        (row,) = self.report("--trace", "cupy-solver")["rows"]
        self.assertEqual(round(row["peak_live_bytes"] / 2**20), 774)


class Reports(Command):
    def test_a_named_file_is_neither_left_nor_touched(self):
        trace, old = self.write(TRACE), self.write(b"precious", "old, a.bin")
        for spec in ("host,file=new.bin", f'host,file="{old}",file_mode=overwrite'):
            (row,) = self.report("--trace", trace, "--spec", spec)["rows"]
            self.assertEqual(row["results"][0]["status"], "ok")
        self.assertEqual({path.name for path in self.folder.iterdir()}, {trace, old})
        self.assertEqual((self.folder / old).read_bytes(), b"precious")

    def test_every_workload_runs_on_tarn_and_a_plugin(self):
        names = [
            "block",
            "small",
            "medium",
            "large",
            "cross",
            "hit",
            "miss",
            "replay",
            "fit",
        ]
        report = self.report(
            "--peer-library", PEER, "-j3", "-t", self.write(TRACE), *names
        )
        self.assertEqual({row["workload"] for row in report["rows"]}, set(names))
        for row in report["rows"]:
            entrants = 1 if row["workload"] in ("hit", "miss", "fit") else 2
            self.assertEqual(
                [each["status"] for each in row["results"]], ["ok"] * entrants, row
            )

    def test_repeated_calls_have_rows(self):
        statuses = [
            row["results"][0]["status"] for row in self.report("repeat")["rows"]
        ]
        self.assertEqual(statuses, ["ok"] * 2)

    def test_the_sweep_runs_with_the_peers_that_have_the_like(self):
        rows = self.report("sweep", "--peers=glibc", "--peer-library", PEER)["rows"]
        for row in rows:
            self.assertEqual({each["status"] for each in row["results"]}, {"ok"}, row)
        entrants = {row["title"]: len(row["results"]) for row in rows}
        self.assertEqual(entrants["producer and consumer, 2 threads"], 3)
        self.assertEqual(entrants["small churn, realloc"], 2)
        self.assertEqual(entrants["1,000 pools in turn"], 1)
        self.assertEqual(entrants["tarn_usable_size"], 1)

    def test_scale_rows_compare_with_a_tenth(self):
        results = [row["results"][0] for row in self.report("scale")["rows"]]
        self.assertEqual(len(results), 8)
        for tenth, whole in zip(results[::2], results[1::2], strict=True):
            expected = whole["median_ns"] / tenth["median_ns"]
            self.assertAlmostEqual(whole["growth"] / expected, 1, places=4)

    def test_figures_follow_from_each_other(self):
        traces = ["-t", self.write(TRACE), "-t", self.write(b"a 0 500\n", "other")]
        rows = self.report("--peer-library", PEER, *traces)["rows"]
        for row in rows:
            tarn, peer = row["results"]
            self.assertAlmostEqual(
                peer["ratio"] * tarn["median_ns"] / peer["median_ns"], 1, 4
            )
        reserved = [row["results"][1]["reserved_over_live"] for row in rows]
        self.assertEqual(reserved[:2], [2, 6])
        self.assertAlmostEqual(reserved[2], 12**0.5, places=4)

    def test_fit_sets_a_limit_from_the_peak(self):
        (row,) = self.report("--fit", "-t", self.write(TRACE))["rows"]
        self.assertEqual(row["limit_bytes"], 1530 + 128 * 2**20)

    def test_odd_file_names_stay_text(self):
        name = self.write(TRACE, 'a "b"\\ é%s\n' + os.fsdecode(b"\xff"))
        title = 'replay a "b"\\ é%s\\x0a\\xff'
        self.assertIn(title, self.bench("-t", name, "--save", "saved.json").stdout)
        saved = json.loads((self.folder / "saved.json").read_text(encoding="utf-8"))
        self.assertEqual(saved["rows"][0]["title"], title)

    def test_a_failing_spec_is_named_beside_one_that_works(self):
        trace = self.write(b"a 0 1073741824\n")
        report = self.report(
            "-s", "host", "-s", "host,limit=16M", "-t", trace, status=1
        )
        results = [
            (each["name"], each["status"]) for each in report["rows"][0]["results"]
        ]
        self.assertEqual(
            results, [("tarn host", "ok"), ("tarn host,limit=16M", "failed")]
        )

    def test_progress_goes_to_standard_error(self):
        self.assertEqual(self.bench("block").stderr, "[1/1] one 4 KiB block\n")
        self.assertEqual(self.bench("block", "--quiet").stderr, "")

    def test_mistakes_are_named(self):
        self.assertIn("no workload 'huge'", self.refusal("huge"))
        self.assertIn(
            "no peer 'hoard'", self.refusal("block", "--peers", "glibc,hoard")
        )
        self.assertIn(
            "cuMemAlloc does not serve", self.refusal("block", "--peers=cuMemAlloc")
        )
        self.assertIn("--threads takes a whole number", self.refusal("--threads=0"))
        self.assertIn("opening 'abacus' failed", self.refusal("block", "--spec=abacus"))
        self.assertIn("cannot write no/file", self.refusal("block", "--save=no/file"))


class Peers(Command):
    def test_an_absent_peer_is_named(self):
        arguments = ["block", "--peer-library", "gone.so", "--peers=glibc"]
        report = self.report(*arguments)
        statuses = {each["name"]: each["status"] for each in report["allocators"]}
        self.assertEqual(statuses, {"tarn": "ok", "glibc": "ok", "gone": "absent"})
        self.assertRegex(self.bench(*arguments).stdout, r"gone +absent: .*gone\.so")

    def test_a_peer_that_crashes_at_the_start_is_named(self):
        report = self.report("block", "--peer-library", PEER, fault="crash at start")
        self.assertEqual(report["allocators"][1]["status"], "crashed")
        self.assertEqual(len(report["rows"][0]["results"]), 1)

    def test_a_faulty_peer_is_named_and_gets_the_next_row(self):
        traces = ["-t", self.write(FAULTY_TRACE, "faulty"), "-t", self.write(TRACE)]
        for fault, timeout, status, note in [
            ("crash", 60, "crashed", "Aborted"),
            ("refuse", 60, "failed", 'cannot allocate 777777 bytes: told to "refuse"'),
            ("hang", 5, "timed out", "no answer in 5 s"),
        ]:
            with self.subTest(fault):
                arguments = ["--peer-library", PEER, f"--timeout={timeout}", *traces]
                rows = self.report(*arguments, fault=fault)["rows"]
                faulty, sound, mean = (row["results"][1] for row in rows)
                self.assertEqual((faulty["status"], faulty["note"]), (status, note))
                self.assertEqual(sound["status"], "ok")
                self.assertEqual(mean["note"], "only 1 of 2 traces")


class Cuda(Command):
    """Needs a CUDA driver, real or fake."""

    def entrants(self, *arguments):
        rows = self.report("--spec=cuda:0", "--peers=cuMemAlloc", *arguments)["rows"]
        for row in rows:
            self.assertEqual({each["status"] for each in row["results"]}, {"ok"}, row)
        return [
            (row["stream"], [each["name"] for each in row["results"]]) for row in rows
        ]

    def test_each_row_has_the_peers_that_suit_it(self):
        self.assertEqual(
            self.entrants("block", "miss", "--threads=2"),
            [
                (False, ["tarn", "cuMemAlloc"]),
                (True, ["tarn"]),
                (False, ["tarn"]),
                (False, ["tarn"]),
            ],
        )

    def test_churn_and_replay_run_on_a_stream(self):
        entrants = self.entrants(
            "--stream", "-j2", "small", "cross", "-t", self.write(TRACE)
        )
        self.assertEqual(entrants, [(True, ["tarn"])] * 3)


if __name__ == "__main__":
    unittest.main()
