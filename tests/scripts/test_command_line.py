import csv
import json
import os
import re
import resource
import signal
import subprocess
import time

import numpy as np

from support import BMOD, COIN, ENDLESS_RUN, PATIENCE, ROOT, ProgramTest


class Usage(ProgramTest):
    def test_every_way_to_give_a_script(self):
        script = COIN + "query E(p)"
        name = self.write("coin.bmod", script)
        for done in (self.bmod(name), self.bmod("run", name), self.bmod("-e", script),
                     self.bmod("run", "-", input=script)):
            self.assertEqual((done.returncode, done.stdout), (0, "E(p) = 0.666667  (conjugate)\n"))

    def test_exit_statuses(self):
        self.assertEqual(self.bmod("-e", "assert 1 > 2").returncode, 1)
        self.assertEqual(self.bmod("run", "--nonsense").returncode, 2)
        self.assertEqual(self.bmod("-e", "query 1", "--draws", "many").returncode, 2)
        self.assertEqual(self.bmod("-e", COIN + "query E(p)", "--method", "mcmc", "--draws", "40").returncode, 3)

    def test_no_earlier_plot_is_left(self):
        self.bmod("-e", COIN + "plot p; plot prior(p)", "--plots", "out")
        self.write("out/plot-2-kept.svg", "")
        self.bmod("-e", COIN + "plot p", "--plots", "out")
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["plot-1.svg", "plot-2-kept.svg"])

    def test_a_set_that_nothing_takes_is_refused_before_the_run(self):
        done = self.bmod("-e", "data size = 1; query size", "--set", "sise=3")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("did you mean `size`", done.stderr)
        self.write("part.bmod", "data n = 1")
        self.assertEqual(self.values('use "part.bmod"; query n', "--set", "n=3"), [3])
        self.assertEqual(self.values("query 1", "-e", "data n; query n", "--set", "n=3"), [1, 3])

    def test_check_finds_errors_without_inference(self):
        script = ENDLESS_RUN + COIN + "query m = E(p)\nassert m < 0.9\n"
        self.assertEqual(self.bmod("check", "-e", script).returncode, 0)
        self.assertIn("lengths differ", self.bmod("check", "-e", script + "query interval(p) + [1, 2, 3]").stderr)

    def test_check_judges_only_what_needs_no_inference(self):
        for condition in ["mle(p) < 0.99", "map(p) < 0.99", "loo().elpd < 0", "hdi(p)[2] < 1", "log_evidence() < 0",
                          "bayes(p, loss=(t, a) => abs(t - a)) < 1", "posterior(p * p).quantile(0) < 0.5"]:
            with self.subTest(condition):
                checked = self.bmod("check", "-e", f"{COIN}query found = {condition}\nassert found")
                self.assertEqual((checked.returncode, checked.stderr), (0, ""))
        self.assertIn("fails", self.bmod("check", "-e", COIN + "query E(p)\nassert 2 < 1").stderr)

    def test_threads_do_not_change_the_output(self):
        script = """x = [sin(i) for i in 1..60000]; y = x + [cos(7 * i) for i in 1..60000] > 0
            a ~ Normal(0, 1); b ~ Normal(0, 1); observe y ~ Bernoulli(logit=a + b * x); query map(b)"""
        self.assertEqual(self.report(script, "--threads", "1"), self.report(script, "--threads", "3"))

    def test_a_tall_regression_on_any_threads(self):
        rng = np.random.default_rng(1)
        design = rng.normal(size=(50_000, 3))
        y = design @ [1, 2, 3] + rng.normal(size=len(design))
        self.write("d.json", json.dumps({"X": design.tolist(), "y": y.tolist()}))
        script = """data X, y; b[1..3] ~ Flat(); s ~ HalfNormal(2); observe y ~ Normal(X @ b, s)
            query E(b); query E(s)"""
        one, three = (self.values(script, "--data", "d.json", "--threads", count) for count in "13")
        self.assertEqual(one, three)
        slopes, squares, *_ = np.linalg.lstsq(design, y, rcond=None)
        np.testing.assert_allclose(one[0], slopes, rtol=1e-9)
        self.assertAlmostEqual(one[1], np.sqrt(squares[0] / len(y)), places=3)

    def test_the_locale_does_not_change_numbers(self):
        self.write("d.csv", "x\n1.5\n2.5\n")
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.folder / "de_DE"], check=True)
        german = {**os.environ, "LOCPATH": str(self.folder), "LC_ALL": "de_DE"}
        self.assertEqual(subprocess.check_output(["locale", "decimal_point"], env=german), b",\n")

        script = 'data k = 1; query [sum(read("d.csv").x) / k, number("0.25")], to="out.csv"'
        self.assertEqual(self.values(script, "--set", "k=1.6", "--time-limit", "1.5", env=german), [[2.5, 0.25]])
        self.assertEqual((self.folder / "out.csv").read_text(), "value\n2.5\n0.25\n")
        self.assertEqual(self.bmod(input="query half = 1.5 / 3", env=german).stdout, "half = 0.5\n")

    def test_the_reference_pages_are_current(self):
        for topic in ("distributions", "questions", "functions"):
            page = (ROOT / "docs" / "reference" / f"{topic}.md").read_text()
            self.assertEqual(page, self.bmod("help", topic, "--markdown").stdout)

    def test_the_manuals_name_every_flag(self):
        manuals = [(ROOT / "packaging" / "bmod.1").read_text().replace("\\-", "-"),
                   (ROOT / "docs" / "command-line.md").read_text()]
        for flag in set(re.findall(r"--[a-z-]+", self.bmod("run", "-h").stdout + self.bmod("batch", "-h").stdout)):
            self.assertTrue(flag in ("--help", "--time") or all(flag in manual for manual in manuals), flag)


class Draws(ProgramTest):
    def rows(self):
        files = sorted((self.folder / "draws").iterdir())
        lines = [[line for line in file.read_text().splitlines() if not line.startswith("#")] for file in files]
        return files, [row for chain in lines for row in csv.DictReader(chain)]

    def test_exact_draws_have_the_posterior_mean(self):
        self.values(COIN + "z[i in 1..2, j in 1..3] ~ Normal(10 * i + j, 0.001)", "--draws-csv", "draws")
        _, rows = self.rows()
        self.assertEqual(len(rows), 4000)
        self.assertAlmostEqual(sum(float(row["p"]) for row in rows) / 4000, 2 / 3, delta=0.01)
        self.assertEqual([round(float(value)) for value in list(rows[0].values())[-6:]], [11, 21, 12, 22, 13, 23])

    def test_an_odd_number_of_independent_draws_is_kept_to(self):
        self.values(COIN, "--draws-csv", "draws", "--draws", "1001")
        self.assertEqual(len(self.rows()[1]), 1001)

    def test_weighted_draws_are_as_many_as_were_set(self):
        self.values("p ~ Beta(2, 9)\nobserve 0 ~ Bernoulli(p)", "--method", "importance", "--draws-csv", "draws",
                    "--draws", "3000")
        rows = self.rows()[1]
        self.assertEqual(len(rows), 3000)
        self.assertAlmostEqual(sum(float(row["p"]) for row in rows) / 3000, 2 / 12, delta=0.008)

    def test_draws_that_chains_of_one_length_leave_out_are_told(self):
        done = self.bmod("-e", COIN, "--draws-csv", "draws", "--draws", "1001", "--chains", "4")
        self.assertIn("1000 of the 1001 draws", done.stderr)

    def test_no_unknown_takes_the_name_of_a_samplers_column(self):
        self.values("lp__ ~ Normal(5, 0.001)", "--draws-csv", "draws")
        row = self.rows()[1][0]
        self.assertEqual((float(row["lp__"]), round(float(row["lp__value"]))), (0, 5))

    def test_no_earlier_chain_is_left(self):
        self.values(COIN, "--draws-csv", "draws", "--method", "mcmc", "--chains", "12")
        self.values(COIN, "--draws-csv", "draws")
        self.assertEqual([file.name for file in self.rows()[0]], [f"chain-{k}.csv" for k in range(1, 5)])

    def test_no_label_becomes_a_formula_or_a_setting(self):
        labels = ["a,=1+1,b", "=2", "-3;@x", "+4", "Elapsed Time"]
        self.values(f"p[g in {json.dumps(labels)}] ~ Beta(1, 1)", "--draws-csv", "draws")
        comment = re.search("# labels of axis 1 of p: (.*)", self.rows()[0][0].read_text())[1]
        self.assertEqual(json.loads(comment), labels)
        self.assertNotRegex(comment, '[=;@]|"[-+]|Elapsed Time')
        self.assertEqual(comment.count(","), len(labels) - 1)


class TextStaysText(ProgramTest):
    def test_on_every_way_out(self):
        acting = "\x1b\x7f\x85\x9b\u2028\u202a\u202e\u2066\u2069"
        label = f"a{acting}é"
        self.write("d.json", json.dumps({"g": [label, "b"], label: 1}))
        script = f"""d = read("d.json") # {acting}
            p[g in d.g] ~ Beta(1, 1); query d; query p; explain E(p); query "{label}" # {acting}
            plot p, title=d.g[1], to="p.svg"; plot p, kind="forest"; query d, to="out.json"\n"""
        self.write("m.bmod", script)
        runs = [self.bmod("m.bmod", "--report", "page.html", "--draws-csv", "."), self.bmod("m.bmod", "--json"),
                self.bmod("m.bmod", "-e", f'query p["{label}x"]'), self.bmod("run", "--" + label),
                self.bmod("-i", "m.bmod", input=f'x = "{label}"\n:model\n')]
        self.assertEqual([done.returncode for done in runs], [0, 0, 1, 2, 0])
        written = [(self.folder / name).read_text() for name in ("page.html", "p.svg", "out.json", "chain-1.csv")]
        for text in [done.stdout + done.stderr for done in runs] + written:
            self.assertNotRegex(text, f"[{acting}]")
            self.assertRegex(text, r"\\u202e")
        self.assertEqual(json.loads(runs[1].stdout)["queries"][0]["value"]["g"][0], label)


class Faults(ProgramTest):
    @staticmethod
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    def test_a_full_disk_damages_no_file(self):
        self.values(COIN + 'query [1, 2], to="out.csv"', "--draws-csv", "draws", "--report", "page.html")
        self.write("big.bmod", 'query 1..5000, to="out.csv"')
        before = {file: file.read_bytes() for file in self.folder.rglob("*") if file.is_file()}
        for arguments in (["big.bmod"], ["-e", COIN, "--draws-csv", "draws"], ["-e", COIN, "--report", "page.html"]):
            done = self.bmod(*arguments, preexec_fn=self.small_disk)
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, "written|write")
        self.assertEqual(before, {file: file.read_bytes() for file in self.folder.rglob("*") if file.is_file()})

    def test_a_failed_write_names_the_file_that_was_asked_for(self):
        done = self.bmod("-e", COIN, "--draws-csv", "draws", preexec_fn=self.small_disk)
        self.assertIn("draws/chain-1.csv", done.stderr)

    def test_a_folder_that_cannot_be_made(self):
        done = self.bmod("-e", COIN, "--draws-csv", self.write("file", "") + "/draws")
        self.assertEqual(done.returncode, 1)
        self.assertIn("file/draws", done.stderr)

    def test_every_command_tells_of_lost_output(self):
        for words in ([], ["help", "Gamma"], ["--help"], ["--version"]):
            with self.subTest(words), open("/dev/full", "w") as full:
                done = self.bmod(*words, input="1 + 1\n", stdout=full)
                self.assertEqual(done.returncode, 1)
                self.assertIn("could not be written", done.stderr)

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = self.bmod("-e", "query 1; query 2", stdout=writer)
        os.close(writer)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(done.stderr.count("could not be written"), 1)

    def test_ctrl_c(self):
        script = "query 1\n" + ENDLESS_RUN + COIN + "query E(p)"
        with subprocess.Popen([BMOD, "-e", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
            run.stdout.readline()
            time.sleep(0.1)
            run.send_signal(signal.SIGINT)
            self.assertIn("interrupted", run.communicate(timeout=PATIENCE)[1])
        self.assertEqual(run.returncode, 130)


class Checking(ProgramTest):
    def faults(self, script, command="check"):
        done = self.bmod(command, self.write("script.bmod", script), "--json")
        report = json.loads(done.stdout)
        self.assertEqual((done.returncode, report["queries"]), (1 if report["errors"] else 0, []), done.stderr)
        return [error["line"] for error in report["errors"]]

    def test_check_reports_each_fault_once(self):
        lines = ["a = (1 + 2", "b = 3 +* 4", "c = a + b", "fn f(x) {", "  y = x 2", "  z = [1, 2", "  return y", "}",
                 "p ~ Betta(1, 1)", "observe 3 ~ Binomial(5, p)", "query [1, 2] + [1, 2, 3]", "fn g(x) = x + nowhere",
                 "v = [", "1 2,", "3]", "for i in 1..2 { w[i] = i; var k = 1 }", "query w + v", "query 1 +"]
        self.assertEqual(self.faults("\n".join(lines)), [1, 2, 5, 6, 9, 11, 12, 14, 16, 18])

    def test_faults_in_names_come_before_anything_runs(self):
        self.write("library.bmod", "fn helper(x) = x + offset\nfn unused() = nothing_here")
        start = 'query [1], to="made.csv"\n'
        for rest, lines in (("query typo\nquery if true then 1 else other", [2, 3]), ("x = 1\nx = 2", [3]),
                            ("model m(k) { p ~ Beta(k, q) }\nquery m(1).p", [2]),
                            ('use "library.bmod"\nhelper = helper(1)', [1])):
            with self.subTest(script=rest):
                self.assertEqual(self.faults(start + rest, "run")[:len(lines)], lines)
                self.assertFalse((self.folder / "made.csv").exists())

    def test_a_function_may_use_later_names_and_an_unused_one_any(self):
        self.write("library.bmod", "fn helper(x) = x + offset\nfn unused() = nothing_here")
        self.assertEqual(self.values('use "library.bmod"\noffset = 2\nquery helper(1)'), [3])
