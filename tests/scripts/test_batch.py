import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

from support import BMOD, IS_SANITIZED, PATIENCE, RELEASED, ProgramTest

SCRIPT = "data y\nrate ~ Gamma(shape=1, rate=1)\nobserve y ~ Poisson(rate)\nquery E(rate)\n"
HAS_MPI = shutil.which("mpirun") and Path(BMOD + "-mpi").exists() and not IS_SANITIZED
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm_rsh_agent", "sh"]


class BatchTest(ProgramTest):
    def table(self, groups):
        rows = [f"shop {g},{g % 7 + k}" for k in range(2) for g in groups]
        self.write("fit.bmod", SCRIPT)
        return ["batch", "fit.bmod", "--data", self.write("shops.csv", "\n".join(["shop,y", *rows])), "--by", "shop"]


class Batch(BatchTest):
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

    def test_no_input_and_no_one_elses_file_is_written(self):
        command = self.table([1, 2])
        self.assertIn("this run reads it", self.bmod(*command, "--out", "./shops.csv", "--resume").stderr)
        for name in ("a.inputs", "b.unfinished"):
            done = self.bmod(*command, "--out", self.write(name, "my notes")[0])
            self.assertEqual((done.returncode, (self.folder / name).read_text()), (1, "my notes"))


class Resume(BatchTest):
    def assert_refused(self, words, command, out):
        before = (self.folder / out).read_text()
        done = self.bmod(*command, "--out", out, "--resume")
        self.assertEqual((done.returncode, (self.folder / out).read_text()), (1, before))
        self.assertIn(words, done.stderr)

    def test_any_changed_input_is_refused(self):
        inputs = {"fit.bmod": ('use "part.bmod"; data y, k, j; query y + k + j + a + read("b.json").b + 1', "script"),
                  "part.bmod": ("a = 1", "part.bmod"), "b.json": ('{"b": 1}', "b.json"),
                  "k.json": ('{"k": 1}', "data"), "one.csv": ("y\n1\n", "data"), "two.csv": ("y\n1\n", "data")}
        for name, (text, _) in inputs.items():
            self.write(name, text)
        command = ["batch", "fit.bmod", "one.csv", "two.csv", "--data", "k.json", "--set", "j=1"]
        self.assertEqual(self.bmod(*command, "--out", "out").returncode, 0)
        whole = (self.folder / "out").read_text()
        for kept in (whole, whole[:-20]):
            self.write("out", kept)
            for name, (text, words) in list(inputs.items())[:None if kept == whole else -1]:
                with self.subTest(name):
                    self.write(name, text.replace("1", "2"))
                    self.assert_refused(words, command, "out")
                    self.write(name, text)
            for flags in (["--seed", "2"], ["--set", "j=2"]):
                self.assert_refused("other flags", command + flags, "out")
            self.assertEqual(self.bmod(*command, "--out", "out", "--resume", "--threads", "1").returncode, 0)
            self.assertEqual((self.folder / "out").read_text(), whole)

    def test_new_groups_may_follow_but_no_old_one_may_change(self):
        self.bmod(*self.table([1, 2]), "--out", "out")
        command = self.table([1, 2, 3])
        self.assertEqual(self.bmod(*command, "--out", "out", "--resume").returncode, 0)
        self.assertEqual((self.folder / "out").read_text(), self.bmod(*command).stdout)
        self.write("shops.csv", (self.folder / "shops.csv").read_text() + "\nshop 2,9")
        self.assert_refused("line 2 of out was made with other data", command, "out")

    def test_records_vouch_for_no_other_lines(self):
        command = self.table([1, 2])
        self.bmod(*command, "--out", "out")
        self.write("out", self.bmod(*command, "--seed", "2").stdout)
        self.assert_refused("not what this batch gives", command, "out")

    def released(self):
        shutil.copytree(RELEASED, self.folder, dirs_exist_ok=True)
        for name in ("fit.bmod", "shops.csv"):
            os.utime(self.folder / name, (0, 0))
        return ["batch", "fit.bmod", "--data", "shops.csv", "--by", "shop"]

    def test_what_the_first_release_left_goes_on(self):
        command = self.released()
        for out, flags in (("exact.jsonl", ["--seed", "3"]), ("sampled.jsonl", ["--method", "mcmc"])):
            self.assert_refused("another script or other flags", command, out)
            before = (self.folder / out).read_text().splitlines()
            for _ in range(2):
                self.assertEqual(self.bmod(*command, *flags, "--out", out, "--resume").returncode, 0)
            after = (self.folder / out).read_text().splitlines()
            self.assertEqual(after[:2], before[:2])
            self.assertAlmostEqual(json.loads(after[2])["queries"][0]["value"], 9 / 2, delta=0.3)
        self.assertEqual(self.bmod(*command, "--out", "finished.jsonl", "--resume").returncode, 0)

    def test_what_the_first_release_left_is_not_passed_off(self):
        command = self.released()
        self.write("shops.csv", "shop,y\na,3\nb,6\nc,8\n")
        self.assert_refused("written after it was begun", [*command, "--method", "mcmc"], "sampled.jsonl")
        os.utime(self.folder / "shops.csv", (0, 0))
        self.assert_refused("line 2", [*command, "--seed", "3"], "exact.jsonl")
        self.assert_refused("line 2", command, "finished.jsonl")


class Launchers(BatchTest):
    def launched(self, **variables):
        return self.bmod(*self.table([1, 2]), env={**os.environ, **variables})

    def test_tasks_without_mpi_are_refused(self):
        for variables in ({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"},
                          {"SLURM_NTASKS": "4", "SLURM_PROCID": "3"}):
            done = self.launched(**variables)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn("mpirun", done.stderr)

    def test_one_task_runs_by_itself(self):
        for variables in ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, {"PMIX_RANK": "0"},
                          {"PMIX_RANK": "0", "PMIX_NAMESPACE": "job", "SLURM_STEP_NUM_TASKS": "1"}):
            self.assertEqual(len(self.launched(**variables).stdout.splitlines()), 2)

    def mpirun(self, *words):
        return subprocess.run([*MPIRUN, *words], cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)

    @unittest.skipUnless(HAS_MPI, "needs MPI")
    def test_three_ranks_give_the_same_bytes(self):
        command = [*self.table(range(20)), "--method", "mcmc"]
        done = self.mpirun("-n", "3", BMOD, *command)
        self.assertEqual((done.returncode, done.stdout), (0, self.bmod(*command).stdout), done.stderr)

    @unittest.skipUnless(HAS_MPI, "needs MPI")
    def test_ranks_are_as_many_as_the_launcher_says(self):
        done = self.mpirun("-n", "1", "env", "OMPI_COMM_WORLD_SIZE=2", BMOD, *self.table([1, 2]))
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("one of 2 tasks", done.stderr)

    @unittest.skipUnless(HAS_MPI, "needs MPI")
    def test_ranks_have_the_same_inputs(self):
        command = [BMOD, *self.table([1, 2])]
        self.write("fit.bmod", SCRIPT + 'use "part.bmod"')
        self.write("part.bmod", "query 1")
        for name, words in (("shops.csv", "do not all have the same"), ("part.bmod", 'another "part.bmod"')):
            other = self.folder / f"other {name}"
            shutil.copytree(self.folder, other, ignore=shutil.ignore_patterns("other*"))
            (other / name).write_text((other / name).read_text() + "0")
            done = self.mpirun("-n", "1", *command, ":", "-n", "1", "-wdir", other, *command)
            self.assertEqual(done.returncode, 1)
            self.assertIn(words, done.stderr)
