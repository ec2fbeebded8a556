"""Runs `tarn report` as a user does. The environment names the commands: TARN and TARN_BENCH."""

import json
import os
import subprocess
import tempfile
import unittest
import xml.etree.ElementTree as ET
from pathlib import Path
from urllib.parse import quote

MIB = 1 << 20
HOSTILE = "<script>alert(1)<p onclick='x'>&amp;\"]]>--><b"

# Each block is larger than the last, so separate regions strand what one range reuses.
GROWING = [
    line
    for i in range(20)
    for line in (f"a {2 * i} {(8 + 2 * i) * MIB}", f"a {2 * i + 1} 999", f"f {2 * i}")
] + ["a 99 512", "f 99"] * 2000


def trace(pools, events):
    lines = [
        f"pool {i} {quote(spec)} {quote(name)}" for i, (spec, name) in enumerate(pools)
    ]
    return "\n".join(["tarn-trace 1", *lines, *events, ""])


def text(element):
    return "".join(element.itertext())


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, command, *arguments, status=0, conf=""):
        done = subprocess.run(
            [os.environ[command], *arguments],
            cwd=self.folder,
            env={**os.environ, "TARN_CONF": conf},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stderr if status else done.stdout

    def report(self, content, *arguments, name="run.trace", **how):
        (self.folder / name).write_text(content)
        return self.call("TARN", "report", name, *arguments, **how)

    def page(self, content, *arguments, **how):
        """The parsed page. Apart from its meta elements it must be well-formed XML."""
        self.report(content, "-o", "page.html", *arguments, **how)
        lines = (self.folder / "page.html").read_text(encoding="utf-8").splitlines()
        closed = (
            line[:-1] + "/>" if line.startswith("<meta") else line for line in lines
        )
        return ET.fromstring("\n".join(closed))

    def conf(self, page):
        last = page.find("body")[-1]
        self.assertEqual(last.tag, "pre")
        return last.text.removeprefix("TARN_CONF='").removesuffix("'")

    def peaks(self, page):
        return {
            text(row[0]): int(row.find("td/data").get("value"))
            for row in page.iterfind(".//tr/td/data/../..")
        }


class Pages(Command):
    def test_the_page_states_the_trace_s_own_figures(self):
        events = [
            f"a 0 {3 * MIB}",
            f"a 1 {5 * MIB}",
            "f 0",
            "a 2 100",
            "a 3 128",
            "f 1",
        ]
        page = self.page(trace([("hip:1", "")], events))
        live, _, allocations, left = page.find(".//table[@class='facts']")[1]
        self.assertEqual(
            (live.text, allocations.text, left.text), ("8 MiB", "4", "228 B")
        )
        self.assertIn("up to 128 B: 2 allocations, 228 B in all", text(page))
        self.assertGreaterEqual(len(page.findall(".//svg")), 3)
        self.assertIn("backs nothing", text(page))

    def test_the_map_shows_the_hole_that_a_freed_block_leaves(self):
        events = [f"a 0 {40 * MIB}", f"a 1 {80 * MIB}", "f 0", f"a 2 {280 * MIB}"]
        page = self.page(trace([("cuda:0", "")], events))
        picture = page.find(".//svg[@aria-label='Address map at the peak']")
        rows = [row.get("y") for row in picture.iterfind("rect")]
        runs = picture.find("path[@fill-opacity='1.00']").get("d").split("M")[1:]
        self.assertEqual([run.split()[1].split("h")[0] for run in runs], rows[1:])

    def test_the_page_needs_nothing_else_and_names_stay_text(self):
        pools = [("cuda:0,file=<img src=x>", HOSTILE), ("cuda:0", b"bad\xff\x1b\n")]
        page = self.page(trace(pools, GROWING), name=HOSTILE)
        self.assertEqual(page.find("head/title").text, "Tarn: " + HOSTILE)
        names = [each.text for each in page.iter("b")]
        self.assertEqual(names[:2], [HOSTILE, r"bad\xff\x1b\x0a"])
        self.assertIn("file=<img src=x>", [each.text for each in page.iter("code")])
        for element in page.iter():
            self.assertNotIn(element.tag, {"script", "link", "img"})
            self.assertFalse({"src", "href", "onclick"} & set(element.attrib))
        self.assertEqual(self.conf(page), "cuda:0.device.pool=disjoint")

    def test_a_wasteful_setting_is_found_out(self):
        page = self.page(trace([("cuda:0,growth=regions", "")], GROWING))
        peaks = self.peaks(page)
        self.assertLess(peaks["pool=disjoint,growth=auto"], 0.8 * peaks["as recorded"])
        self.assertIn("cuda:0.device.growth=auto", self.conf(page))

    def test_no_pool_at_all_does_not_win_by_its_low_peak(self):
        page = self.page(trace([("cuda:0,pool=proxy", "")], GROWING))
        peaks = self.peaks(page)
        self.assertEqual(min(peaks, key=peaks.get), "as recorded")
        self.assertIn("pool=disjoint", self.conf(page))

    def test_named_pools_get_scopes_of_their_own(self):
        pools = [("cuda:0", "Weights"), ("cuda:0", "kv-cache"), ("host", "pinned")]
        events = [f"a {i} {(3 - i) * MIB} p={i}" for i in range(3)]
        entries = self.conf(self.page(trace(pools, events))).split(",")
        self.assertEqual(
            [entry.split(".pool=")[0] for entry in entries if ".pool=" in entry],
            ["cuda:0.device.weights", "cuda:0.device.kv_cache", "host.host.pinned"],
        )

    def test_many_pools_make_a_modest_page(self):
        for name, note in (("p{}", "Left out: 492 pools"), ("p {}", "And 494 more")):
            pools = [("level_zero:0.1,kind=pinned", name.format(i)) for i in range(500)]
            page = self.page(trace(pools, [f"a {i} {i} p={i}" for i in range(500)]))
            self.assertIn(note, text(page))
            self.assertLess((self.folder / "page.html").stat().st_size, 300_000)

    def test_settings_that_fail_are_shown_and_do_not_win(self):
        page = self.page(trace([("cuda:0,pool=mine", "")], GROWING))
        self.assertNotIn("as recorded", self.peaks(page))
        self.assertIn("'mine'", text(page))
        self.assertIn("pool=disjoint", self.conf(page))

    def test_another_type_drops_the_settings_that_it_cannot_honour(self):
        spec = "cuda:0,slab_limit=32K,thread_cache=1M,idle_limit=1M"
        page = self.page(trace([(spec, "one")], [f"a 0 {MIB // 2}"]))
        self.assertIn("pool=proxy", self.peaks(page))
        self.assertEqual(self.conf(page), "cuda:0.device.one.pool=proxy")

    def test_advice_to_use_jemalloc_names_its_library(self):
        events = [f"a {i} {16 << i % 8}" for i in range(2000)]
        said = self.report(trace([("host", "")], events))
        if "pool=jemalloc" not in said:
            self.skipTest("the jemalloc pool did not do best")
        self.assertIn("libtarn_jemalloc.so", said)
        self.assertIn("libtarn_jemalloc.so", (self.folder / "run.html").read_text())

    def test_times_and_shortages_are_stated(self):
        events = ["a 0 1", "a 1 9 ms=1500", f"x {8 * MIB}", "f 1 ms=2000"]
        said = text(self.page(trace([("host", "")], events)))
        self.assertIn(
            "lasted 2.000 s, and the most bytes were live after 1.500 s", said
        )
        self.assertIn("1 request ran out of memory, the last for 8 MiB", said)

    def test_the_environment_does_not_reach_the_replay(self):
        content = trace([("host", "")], GROWING)
        plain = self.peaks(self.page(content))
        self.assertEqual(
            self.peaks(self.page(content, conf="pool=proxy,limit=1M")), plain
        )

    def test_odd_traces_are_drawn(self):
        self.assertIn("taken for host memory", text(self.page("a 0 0\n")))
        self.assertIn(
            "cut short in line 4",
            text(self.page(trace([("host", "")], ["a 0 9"]) + "f")),
        )
        self.assertNotRegex((self.folder / "page.html").read_text(), r"\b(nan|inf)\b")

    def test_only_a_file_that_is_named_is_replaced(self):
        existing = self.folder / "run.html"
        existing.write_text("mine")
        self.assertIn("run.html exists", self.report("a 0 1\n", status=2))
        self.assertEqual(existing.read_text(), "mine")
        self.assertIn("TARN_CONF='host.", self.report("a 0 1\n", "-o", "run.html"))
        self.assertIn("<svg", existing.read_text())
        self.assertIn(
            "the trace itself", self.report("a 0 1\n", "-o", "./run.trace", status=2)
        )

    def test_bad_input_is_refused_with_its_cause(self):
        cases = {
            "run.trace:2:": ["a 0 1\nf 7\n"],
            "time goes back": ["a 0 1 ms=2\nf 0 ms=1\n"],
            "no allocations": ["# nothing\n"],
            "cannot be replayed": [f"a 0 {1 << 63}\n"],
            "'cdua:0' is not a device": ["a 0 1\n", "--spec=cdua:0"],
            "kind 'pinned'": ["a 0 1\n", "--spec=host,kind=pinned"],
            "'grwoth=range'": ["a 0 1\n", "--spec=host,grwoth=range"],
            "setting limit": ["a 0 1\n", "--spec=host,limit=lots"],
            "neither a word": [trace([('host,pool="proxy,limit=1M"', "")], ["a 0 1"])],
            "cannot write": ["a 0 1\n", "-o", "absent/page.html"],
            "Usage": ["a 0 1\n", "another"],
        }
        for cause, arguments in cases.items():
            with self.subTest(cause):
                self.assertIn(cause, self.report(*arguments, status=2))
                self.assertEqual(os.listdir(self.folder), ["run.trace"])


class Cuda(Command):
    """Holds the stand-in to the CUDA provider. Needs a driver, real or fake."""

    def bench_peak(self, spec, conf):
        options = [
            "--peers=none",
            "--rounds=1",
            "--time=1",
            "--json",
            "--trace=run.trace",
        ]
        conf = f"check=off,{conf}"  # a sanitized build would pad pinned blocks
        output = self.call("TARN_BENCH", *options, "--spec", spec, "replay", conf=conf)
        (row,) = json.loads(output)["rows"]
        return row["results"][0]["reserved_over_live"] * row["peak_live_bytes"]

    def test_the_provider_reserves_what_the_page_says_with_and_without_its_advice(self):
        for kind in ("device", "pinned", "shared"):
            with self.subTest(kind):
                spec = f"cuda:0,kind={kind},growth=regions"
                page = self.page("\n".join(GROWING), "--spec", spec)
                best = int(page.find(".//tr[@class='winner']/td/data").get("value"))
                for conf, peak in (
                    ("", self.peaks(page)["as given"]),
                    (self.conf(page), best),
                ):
                    self.assertAlmostEqual(
                        self.bench_peak(spec, conf) / peak, 1, places=4
                    )


if __name__ == "__main__":
    unittest.main()
