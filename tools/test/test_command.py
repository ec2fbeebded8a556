"""The tarn command, and the reports that an operator asks of a program through TARN_CONF."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TARN_BUILD"])
MACHINE = {"HWLOC_XMLFILE": str(ROOT / "test/topologies/switched-gpus.xml")}
MIB = 1 << 20


def run(program, *arguments, **environment):
    inherited = {key: value for key, value in os.environ.items() if key != "TARN_CONF"}
    return subprocess.run(
        [BUILD / "bin" / program, *arguments],
        env=inherited | environment,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


class Case(unittest.TestCase):
    def output(self, *arguments, **environment):
        result = run("tarn", *arguments, **environment)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def report(self, *arguments, **environment):
        return json.loads(self.output(*arguments, "--json", **environment))

    def refuses(self, cause, *arguments, **environment):
        result = run("tarn", *arguments, **environment)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn(cause, result.stderr)


class Usage(Case):
    def test_help_lists_the_commands(self):
        for command in ("info", "affinity", "config"):
            self.assertIn(f"tarn {command}", self.output("--help"))
            self.assertIn(f"tarn {command}", self.output(command, "--help"))
        self.assertRegex(self.output("--version"), r"^tarn \d+\.\d+\.\d+\n$")

    def test_bad_arguments_are_refused(self):
        self.refuses("Usage")
        self.refuses("unknown command 'inf\\x1b'", "inf\x1b")
        self.refuses("--jsno", "info", "--jsno")
        self.refuses("Usage", "info", "extra")
        self.refuses("Usage", "affinity")


class Config(Case):
    def settings(self, *spec, **environment):
        return {
            row["key"]: row
            for row in self.report("config", *spec, **environment)["settings"]
        }

    def test_each_value_has_its_source(self):
        conf = "cuda.limit=0.5 GiB;host.decay=1s"
        rows = self.settings("cuda:3,limit=1G,thread_cache=0", TARN_CONF=conf)
        found = {key: (row["value"], row["source"]) for key, row in rows.items()}
        self.assertEqual(found["limit"], ("512M", "TARN_CONF"))
        self.assertEqual(found["thread_cache"], ("0", "spec"))
        self.assertEqual(found["decay"], ("10s", "default"))
        self.assertEqual(found["kind"], ("device", "default"))
        self.assertFalse(rows["numa"]["has_effect"])
        self.assertRegex(
            self.output("config", TARN_CONF=conf), r"\ndecay +1s +TARN_CONF +How long"
        )

    def test_a_fault_is_an_error(self):
        self.refuses("the nearest is 'limit'", "config", TARN_CONF="limt=1G")
        self.refuses("looks like 'cuda'", "config", TARN_CONF="cdua.limit=1G")
        self.refuses("cannot honour decay=1s", "config", "host,pool=proxy,decay=1s")

    def test_no_file_is_made(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assertEqual(
                self.settings(f"host,file={folder}/a")["file"]["value"], f"{folder}/a"
            )
            self.assertEqual(os.listdir(folder), [])

    def test_names_stay_text(self):
        self.assertEqual(
            self.settings(b"host,name=a\x1b\xff")["name"]["value"], "a\\x1b\\xff"
        )
        self.assertNotIn("\x1b", self.output("config", "host,name=a\x1b"))

    def test_the_manual_has_the_table(self):
        lines = (
            (ROOT / "docs/settings.md")
            .read_text()
            .partition("\n## Keys\n")[2]
            .splitlines()
        )
        self.assertEqual(
            [line for line in lines if line.startswith("|")],
            self.output("config", "--manual").splitlines(),
            "replace the table with the output of `tarn config --manual`",
        )


class Affinity(Case):
    def test_an_address_needs_no_driver(self):
        report = self.report("affinity", "01:00.0", **MACHINE)
        self.assertEqual((report["pci"], report["numa_nodes"]), ("0000:01:00.0", "0"))
        self.assertEqual((report["cpus"], report["cpu_ids"]), ("0-1,4", [0, 1, 4]))
        nics = [(nic["name"], nic["tier"], nic["rdma"]) for nic in report["nics"][:4]]
        self.assertEqual(
            nics,
            [
                ("rdma0", 0, True),
                ("eth0", 0, False),
                ("rdma1", 0, True),
                ("eth1", 1, False),
            ],
        )
        text = self.output("affinity", "00A1:01:00.0", **MACHINE)
        self.assertRegex(text, r"NUMA nodes +8\nCPUs +3,5\n.*\n +tier 0 +far0")

    def test_the_host_is_nowhere_in_particular(self):
        self.assertEqual(self.report("affinity", "host", **MACHINE)["cpus"], "unknown")

    def test_what_is_not_there_is_an_error(self):
        self.refuses("0000:ee:00.0", "affinity", "ee:00.0", **MACHINE)
        self.refuses("3b:00", "affinity", "3b:00", **MACHINE)
        self.refuses("unknown device 'floppy'", "affinity", "floppy", **MACHINE)


class Info(Case):
    def backends(self, **environment):
        return {
            each["name"]: each
            for each in self.report("info", **environment)["backends"]
        }

    def test_each_backend_has_devices_or_a_reason(self):
        backends = self.backends()
        self.assertEqual(list(backends), ["host", "cuda", "hip", "level_zero"])
        self.assertEqual(backends["host"]["devices"][0]["kinds"], ["host"])
        text = self.output("info")
        for backend in backends.values():
            self.assertNotEqual(bool(backend["devices"]), "absent" in backend)
            self.assertIn(backend.get("absent", backend["name"]), text)

    def test_a_drivers_devices_and_peers_are_listed(self):
        folder = BUILD / "lib/test/cuda"
        if not folder.is_dir():
            self.skipTest("built without CUDA")
        devices = self.backends(LD_LIBRARY_PATH=str(folder))["cuda"]["devices"]
        self.assertGreater(len(devices), 1)
        for ordinal, device in enumerate(devices):
            self.assertEqual(device["device"], f"cuda:{ordinal}")
            self.assertLessEqual({"pinned", "device", "shared"}, set(device["kinds"]))
            self.assertIn("streams", device["capabilities"])
            self.assertEqual(len(device["peers"]), len(devices))
            self.assertEqual(device["peers"].index("self"), ordinal)
            reaches = not {"access", "atomics"}.isdisjoint(device["peers"])
            self.assertEqual("peer_access" in device["capabilities"], reaches)
        self.assertIn("Peer access", self.output("info", LD_LIBRARY_PATH=str(folder)))


class Reports(unittest.TestCase):
    def leak(self, conf, name="leaky", program="test-leaker"):
        result = run(program, name, TARN_CONF=conf)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout), result.stderr.splitlines()

    def test_nothing_is_written_unless_asked(self):
        self.assertEqual(self.leak("")[1], [])

    def test_a_scope_that_names_no_pool_is_reported(self):
        (line,) = self.leak("gpu.limit=1G,LEAKY.limit=1G,tidy.mapping=shared")[1]
        self.assertIn("'gpu.limit' applied to no pool", line)

    def test_a_providers_key_cannot_reach_it_by_a_later_pools_name(self):
        (line,) = self.leak("leaky.mapping=shared")[1]
        self.assertIn("'leaky.mapping' applied to no pool", line)

    def test_other_unused_entries_are_warnings(self):
        conf = "name:gpu.limit=1G,cuda.limit=1G,host.limit=1G"
        self.assertEqual(self.leak(conf)[1], [])
        lines = self.leak(conf + ",log=warning")[1]
        paths = [line.split("'")[1] for line in lines]
        self.assertEqual(paths, ["name:gpu.limit", "cuda.limit"])

    def test_json_has_pools_providers_and_devices(self):
        stats = self.leak("")[0]["stats"]
        pools = {pool["name"]: pool for pool in stats["pools"]}
        self.assertEqual(pools["tidy"]["peak_live_bytes"], MIB)
        sizes = [
            {"up_to_bytes": 64, "blocks": 2},
            {"up_to_bytes": 4 * MIB, "blocks": 1},
        ]
        (provider,), (device,) = stats["providers"], stats["devices"]
        for owner in (pools["leaky"], provider, device):
            self.assertEqual(
                (owner["live_bytes"], owner["sizes"]), (4 * MIB + 128, sizes)
            )
        self.assertEqual((device["device"], device["allocations"]), ("host", 4))

    def test_statistics_come_at_a_pools_end_or_at_exit(self):
        tidy, leaky = self.leak("stats=1")[1]
        self.assertRegex(tidy, r"^tarn: stats: pool 'tidy' .* live 0 B \(peak 1 MiB\)")
        self.assertRegex(leaky, r"^tarn: stats: pool 'leaky' .* allocations 3,")
        pools = [json.loads(line) for line in self.leak("stats=json")[1]]
        self.assertEqual([pool["live_blocks"] for pool in pools], [0, 3])

    def test_only_leaks_are_summed_up(self):
        (line,) = self.leak("leaks=on")[1]
        self.assertRegex(
            line, r"'leaky' .* in 3 blocks: 1 of up to 4 MiB, 2 of up to 64 B$"
        )

    def test_names_stay_text(self):
        name = 'é"\\\n\x1b%s'.encode() + b"\xff\xed\xa0\x80"
        output, lines = self.leak("log=debug,leaks=on,stats=on", name)
        names = [pool["name"] for pool in output["stats"]["pools"]]
        self.assertIn('é"\\\n\x1b%s' + "\ufffd" * 4, names)
        self.assertTrue(
            all(line.startswith("tarn: ") and line.isprintable() for line in lines)
        )
        self.assertTrue(any('é"\\\\x0a\\x1b%s\\xff' in line for line in lines))

    @unittest.skipIf(os.geteuid() != 0, "only root can give a file to any group")
    @unittest.skipIf(
        os.environ.get("TARN_SANITIZE"), "sanitizers fail in privileged programs"
    )
    def test_a_privileged_program_ignores_the_environment(self):
        conf = "limit=1M,log=debug"
        self.assertEqual(run("test-leaker", "leaky", TARN_CONF=conf).returncode, 1)
        with tempfile.TemporaryDirectory() as folder:
            program = shutil.copy(BUILD / "bin/test-leaker", folder)
            os.chown(program, -1, os.getgid() + 1)
            os.chmod(program, 0o2750)
            if not self.leak("", program=program)[0]["privileged"]:
                self.skipTest("the set-group-ID bit has no effect here")
            self.assertEqual(self.leak(conf, program=program)[1], [])


if __name__ == "__main__":
    unittest.main()
