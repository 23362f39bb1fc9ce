import json
import shutil
import subprocess
import unittest
from pathlib import Path

from support import BMOD, IS_SANITIZED, PATIENCE, ProgramTest

SCRIPT = "data y\nrate ~ Gamma(shape=1, rate=1)\nobserve y ~ Poisson(rate)\nquery E(rate)\n"


class Batch(ProgramTest):
    def table(self, groups):
        rows = [f"shop {g},{g % 7 + k}" for k in range(2) for g in groups]
        self.write("fit.bmod", SCRIPT)
        return ["batch", "fit.bmod", "--data", self.write("shops.csv", "\n".join(["shop,y", *rows])), "--by", "shop"]

    def test_groups_come_in_input_order(self):
        lines = [json.loads(line) for line in self.bmod(*self.table([5, 3, 9])).stdout.splitlines()]
        self.assertEqual([line["dataset"] for line in lines], ["shop 5", "shop 3", "shop 9"])
        self.assertEqual([line["queries"][0]["value"] for line in lines], [12 / 3, 8 / 3, 6 / 3])

    def test_only_diagnostics_make_an_answer_unreliable(self):
        words = self.table([1])
        self.assertEqual(self.bmod(*words, "--method", "mcmc", "--draws", "40").returncode, 3)
        self.write("fit.bmod", SCRIPT + "query {reliable: false}")
        self.assertEqual(self.bmod(*words).returncode, 0)

    def test_a_failure_does_not_stop_the_rest(self):
        files = [self.write("a.json", '{"y": [-1]}'), "absent.csv", self.write("c.csv", "y\n5\n")]
        done = self.bmod("batch", self.write("fit.bmod", SCRIPT), *files)
        self.assertEqual(done.returncode, 1)
        self.assertEqual([len(json.loads(line)["errors"]) for line in done.stdout.splitlines()], [1, 1, 0])

    def test_an_answer_depends_on_its_own_data_alone(self):
        forward = self.bmod(*self.table(range(6)), "--method", "mcmc", "--threads", "1").stdout.splitlines()
        backward = self.bmod(*self.table([4, 2, 0]), "--method", "mcmc", "--threads", "3").stdout.splitlines()
        self.assertEqual(backward, forward[4::-2])

    def test_unreliable_answers_set_the_status(self):
        self.assertEqual(self.bmod(*self.table([1]), "--method", "mcmc", "--draws", "40").returncode, 3)

    def test_a_killed_batch_goes_on(self):
        command = [*self.table(range(60)), "--method", "mcmc"]
        out = self.folder / "fits.jsonl"
        with subprocess.Popen([BMOD, *command, "--out", out], cwd=self.folder) as batch:
            while batch.poll() is None and not (out.exists() and out.stat().st_size > 1000):
                continue
            batch.kill()
        out.write_bytes(out.read_bytes()[:-20])
        self.assertEqual(self.bmod(*command, "--out", out).returncode, 2)
        self.assertEqual(self.bmod(*command, "--out", out, "--resume").returncode, 0)
        self.assertEqual(out.read_text(), self.bmod(*command).stdout)

    def test_resume_refuses_another_file(self):
        done = self.bmod(*self.table([1, 2]), "--out", self.write("notes.txt", "my notes"), "--resume")
        self.assertEqual((done.returncode, (self.folder / "notes.txt").read_text()), (1, "my notes"))

    @unittest.skipUnless(shutil.which("mpirun") and Path(BMOD + "-mpi").exists() and not IS_SANITIZED, "needs MPI")
    def test_three_ranks_give_the_same_bytes(self):
        command = [*self.table(range(20)), "--method", "mcmc"]
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm_rsh_agent", "sh", "-n", "3"]
        done = subprocess.run([*launcher, BMOD, *command], cwd=self.folder, capture_output=True, text=True,
                              timeout=PATIENCE)
        self.assertEqual((done.returncode, done.stdout), (0, self.bmod(*command).stdout), done.stderr)
