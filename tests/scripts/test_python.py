"""The Python package and its cell magic, against the real program."""

import datetime
import math
import os
import pickle
import subprocess
import sys
import unittest
import warnings
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from support import BMOD, COIN, ROOT, ProgramTest

sys.path.insert(0, str(ROOT / "python"))
import bmod  # noqa: E402


def seen(value, expression="x"):
    """What a script makes of a value."""
    return bmod.run(f"data x; query {expression}", {"x": value})[0].value


class PackageTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("error", bmod.BmodWarning)


class Answers(PackageTest):
    def test_by_name_and_position(self):
        result = bmod.run(COIN + "query m = E(p); query p")
        self.assertEqual([answer.name for answer in result], ["m", "p"])
        self.assertEqual((len(result), "m" in result, "q" in result), (2, True, False))
        self.assertEqual(result[0], bmod.Answer("m", 8 / 12, 0, "conjugate", True, {}, 3))
        self.assertEqual(result["p"].value["params"], {"alpha": 8, "beta": 4})
        self.assertRaisesRegex(KeyError, r"\['m', 'p'\]", lambda: result["q"])

    def test_a_repeated_name_gives_the_last_answer(self):
        result = bmod.run("p ~ Beta(1, 1); query E(p); observe 1 ~ Bernoulli(p); query E(p)")
        self.assertAlmostEqual(result["E(p)"].value, 2 / 3)

    def test_settings(self):
        def sampled(seed):
            return bmod.run(COIN + "query E(p)", seed=seed, method="mcmc", draws=np.int64(8000), time_limit=100)[0]
        answer = sampled(2)
        self.assertEqual((answer.method, answer.diagnostics["draws"]), ("mcmc", 8000))
        self.assertAlmostEqual(answer.value, 2 / 3, delta=5 * answer.error)
        self.assertEqual(answer, sampled(2))
        self.assertNotEqual(answer.value, sampled(3).value)

    def test_numbers_that_are_not_finite(self):
        result = bmod.run('query {a: [inf, -inf, missing]}; query ["inf", "sup"]; query inf - inf')
        self.assertEqual(result[0].value, {"a": [math.inf, -math.inf, None]})
        self.assertEqual(result[1].value, ["inf", "sup"])
        self.assertTrue(math.isnan(result[2].value))

    def test_a_file_reads_beside_itself(self):
        self.write("d.csv", "y\n1\n2\n")
        script = self.folder / self.write("sum.bmod", 'query sum(read("d.csv").y)')
        self.assertEqual(bmod.run(script)[0].value, 3)
        self.assertRaisesRegex(ValueError, "pathlib.Path", bmod.run, str(script))

    def test_plots_come_in_order(self):
        plots = bmod.run("".join(f"v{k}x ~ Normal(0, 1); plot v{k}x\n" for k in range(11))).plots
        self.assertEqual([f"v{k}x" in plot for k, plot in enumerate(plots)], [True] * 11)


class Faults(PackageTest):
    def test_an_error_has_its_text_and_place(self):
        with self.assertRaises(bmod.BmodError) as caught:
            bmod.run("query 1\nquery 1 + [2][7]")
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.line, error.column, error.answers[0].value), (2, 11, 1))
        self.assertRegex(str(error), r"(?s)no index 7.*:2:11.*query 1 \+ \[2\]")

    def test_bad_settings(self):
        self.assertRaisesRegex(bmod.BmodError, "no method", bmod.run, "query 1", method="magic")
        self.assertRaisesRegex(bmod.BmodError, "threads", bmod.run, "query 1", threads=0)

    def test_messages_do_not_name_the_scratch_folder(self):
        with self.assertRaises(bmod.BmodError) as caught:
            bmod.run("data y", {"x": 1})
        self.assertNotIn("bmod-", str(caught.exception))

    def test_warnings_point_at_the_caller(self):
        with self.assertWarnsRegex(bmod.BmodWarning, "data.json") as caught:
            bmod.run("query 1", {"x": 1})
        self.assertEqual(caught.filename, __file__)

    def test_an_unreliable_answer_warns(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            answer = bmod.run(COIN + "query m = E(p)", method="mcmc", draws=16)[0]
        self.assertFalse(answer.reliable)
        self.assertEqual(str(caught[-1].message), "unreliable answers: `m`")

    def test_finding_the_program(self):
        (self.folder / "bmod").symlink_to(BMOD)
        with mock.patch.dict(os.environ, BMOD="", PATH=str(self.folder)):
            self.assertEqual(bmod.run("query 1")[0].value, 1)
        with mock.patch.dict(os.environ, BMOD=str(self.folder / "absent")):
            self.assertRaisesRegex(FileNotFoundError, "BMOD names .*absent", bmod.run, "query 1")
            self.assertEqual(bmod.run("query 1", program=Path(BMOD))[0].value, 1)

    def test_a_program_that_dies_or_is_another(self):
        for body, complaint in [("kill -9 $$", "signal 9"), ("echo hello", "do not match")]:
            program = self.folder / self.write("other", f"#!/bin/sh\n{body}\n")
            program.chmod(0o755)
            self.assertRaisesRegex(bmod.BmodError, complaint, bmod.run, "query 1", program=program)

    def test_needs_only_the_standard_library(self):
        code = 'import bmod; print(bmod.run("data x; query sum(x)", {"x": (1, 2)})[0].value)'
        self.assertEqual(subprocess.check_output([sys.executable, "-BSc", code], cwd=ROOT / "python"), b"3\n")


class Data(PackageTest):
    def assert_seen(self, *pairs):
        for value, expected in pairs:
            with self.subTest(value=value):
                self.assertEqual(repr(seen(value)), repr(expected))

    def test_python_values(self):
        self.assert_seen((range(2), [0, 1]), ([0.1, 1e300, 5e-324], [0.1, 1e300, 5e-324]), ([], []),
                         ([None, math.nan, -math.inf], [None, None, -math.inf]), ({"a": True}, {"a": True}),
                         ('é "q" \\ \n', 'é "q" \\ \n'), (datetime.date(2024, 3, 1), "2024-03-01"),
                         ([{"a": 1}, {"a": 2}], {"a": [1, 2]}))

    def test_numpy_values(self):
        self.assert_seen((np.float32(0.5), 0.5), (np.bool_(True), True), (np.array(3), 3), (np.str_("a"), "a"),
                         (np.arange(4, dtype=np.uint8).reshape(2, 2).T, [[0, 2], [1, 3]]),
                         (np.array([0.5], dtype=np.longdouble), [0.5]), (np.ma.array([1, 2], mask=[0, 1]), [1, None]),
                         (np.array(["2024-03-01T12", "NaT"], dtype="datetime64[ns]"), ["2024-03-01T12:00:00", None]),
                         (np.array([2, "NaT"], dtype="timedelta64[m]"), [120, None]),
                         (np.array([(1, "a")], dtype=[("n", int), ("t", "U1")]), {"n": [1], "t": ["a"]}))

    def test_pandas_columns(self):
        self.assert_seen((pd.Series([1, None], dtype="Int64"), [1, None]), (pd.Index([1, 2]), [1, 2]),
                         (pd.Series([True, None], dtype="boolean"), [True, None]),
                         (pd.Series(["a", np.nan, None, pd.NA]), ["a", None, None, None]),
                         (pd.Categorical(["b", None, "a"]), ["b", None, "a"]), (pd.Categorical([9, None]), [9, None]),
                         (pd.cut([1], [0, 2]), ["(0, 2]"]),
                         (pd.period_range("2024-03", periods=1, freq="M"), ["2024-03"]),
                         (pd.to_datetime(["2024-03-01", None]), ["2024-03-01", None]),
                         (pd.to_datetime(["2024-03-01"], utc=True), ["2024-03-01T00:00:00+00:00"]),
                         (pd.Series([5, 6], index=[7, 3]), [5, 6]), (pd.Series({"b": 1, "a": 2}), {"b": 1, "a": 2}))

    def test_frames_and_their_index(self):
        frame = pd.DataFrame({"g": ["a", "b"], "y": [1, 2]})
        self.assert_seen((frame[frame.y > 1], {"g": ["b"], "y": [2]}),
                         (frame.groupby("g").sum(), {"g": ["a", "b"], "y": [1, 2]}),
                         (pd.DataFrame([[1]], index=["r"]), {"rowname": ["r"], "0": [1]}))

    def test_a_frame_fills_names_by_column(self):
        frame = pd.DataFrame({"Dose (mg)": [1, 2], "Country": ["NA", "NA"], "unused": ["NA", "NA"]})
        result = bmod.run("data dose_mg, country; query dose_mg; query country", frame)
        self.assertEqual([answer.value for answer in result], [[1, 2], ["NA", "NA"]])

    def test_texts_stay_texts(self):
        self.assert_seen(*[(texts, texts) for texts in (
            ["1", "007"], "NA", "Inf", ["NA", "US"], ["NA", None, "NaN"], [["NA"], ["-Infinity"]], ["NA"] * 100_000)])
        self.assertEqual(seen(["inf", "nan"], 'x == "inf"'), [True, False])
        frame = pd.DataFrame({"a b": ["NA", "NA"], "y": [1, 2]})
        self.assertEqual(seen(frame, "x[x.y > 1]"), {"a b": ["NA"], "y": [2]})
        self.assertEqual(seen([{"c": "NA"}, None]), {"c": ["NA", None]})

    def test_what_cannot_be_carried_is_named(self):
        self.assertRaisesRegex(TypeError, r"\['x'\]\['z'\]. holds a complex", seen, pd.DataFrame({"z": [1j]}))
        self.assertRaisesRegex(TypeError, "holds a set", seen, {1, 2})
        self.assertRaisesRegex(ValueError, "occurs twice", seen, pd.DataFrame([[1, 2]], columns=["a", "a"]))
        self.assertRaisesRegex(ValueError, "unequal length", seen, [["NA"], ["a", "b"]])
        self.assertRaisesRegex(TypeError, "dict or a DataFrame", bmod.run, "query 1", [1])


class Posterior(PackageTest):
    def test_axes_and_labels(self):
        script = COIN + 'b[i in 1..2, j in 3..5] ~ Normal(10 * i + j, 0.01); a[g in ["x=1", "y, z"]] ~ Normal(0, 1)'
        for method in ("auto", "importance", "mcmc"):
            with self.subTest(method):
                result = bmod.run(script, method=method, chains=2, posterior=True)
                chains, draws = result.posterior["p"].shape
                self.assertEqual((chains, result.posterior["a"].shape), (2, (2, draws, 2)))
                self.assertAlmostEqual(result.posterior["p"].mean(), 2 / 3, delta=0.02)
                np.testing.assert_allclose(result.posterior["b"][1, 5], [[13, 14, 15], [23, 24, 25]], atol=0.1)
                self.assertEqual(result.labels, {"p": [], "b": [[1, 2], [3, 4, 5]], "a": [["x=1", "y, z"]]})

    def test_texts(self):
        draws = bmod.run("θ ~ Categorical({fair: 0.9, trick: 0.1}); n ~ Choice([1, 2])", posterior=True).posterior
        self.assertAlmostEqual((draws["θ"] == "fair").mean(), 0.9, delta=0.03)
        self.assertEqual(set(draws["n"].flat), {1, 2})

    def test_the_files_claim_a_warm_up_as_cmdstanpy_demands(self):
        self.report(COIN, "--draws-csv", "draws")
        self.assertRegex((self.folder / "draws/chain-1.csv").read_text()[:200], r"# num_warmup = [1-9]")


class Magic(ProgramTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, IPYTHONDIR=str(self.folder)))
        self.enterContext(mock.patch("IPython.core.history.HistoryManager.enabled", False))
        self.shell = InteractiveShell.instance()
        self.shell.run_line_magic("reload_ext", "bmod")

    def cell(self, script, flags="", **variables):
        self.shell.reset()
        self.shell.push(variables)
        with capture_output() as shown:
            self.error = self.shell.run_cell(f"%%bmod {flags}\n{script}").error_in_exec
        return shown

    def test_variables_fill_the_names_that_have_no_value(self):
        script = ('# data odd\ndata r = {a: 1, odd: "; data odd"}, n = 1 +\n 1, # a note\n y\n'
                  "model m { data d }; query total = n * sum(y) + m.d.v[1]")
        shown = self.cell(script, y=np.array([1, 2]), d=pd.DataFrame({"v": [100]}), n=5, odd=object())
        self.assertIn("total = 106", shown.stdout)

    def test_flags(self):
        self.assertIn("n = 7", self.cell("data n = 1; query n", '--set "n=3 + 4"').stdout)
        self.cell("query 1", "--no-such-flag")
        self.assertIn("--no-such-flag", str(self.error))

    def test_text_stays_text(self):
        shown = self.cell('a[g in ["<script>x</script>", "b&c"]] ~ Normal(0, 1); query E(a); plot a, kind="forest"')
        self.assertIn("<script>x</script>", shown.stdout)
        (plot,) = shown.outputs
        self.assertEqual(set(plot.data), {"image/svg+xml", "text/plain"})
        self.assertIn("<script>x</script>", "".join(ElementTree.fromstring(plot.data["image/svg+xml"]).itertext()))

    def test_an_error_stops_the_notebook_after_the_answers_above_it(self):
        shown = self.cell("query first = 1\ndata y")
        self.assertIsInstance(self.error, bmod.BmodError)
        self.assertRegex(shown.stdout, r"(?s)first = 1.*`y` has no value")
        self.assertNotIn("_magic.py", shown.stdout)


if __name__ == "__main__":
    unittest.main()
