"""The Python package and its cell magic: of the checkout, or the one that is installed if BMOD_WHEEL is set."""

import datetime
import json
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from support import BMOD, COIN, ENDLESS_RUN, IS_SANITIZED, ROOT, ProgramTest

if "BMOD_WHEEL" not in os.environ:
    sys.path.insert(0, str(ROOT / "python"))
import bmod  # noqa: E402


def setUpModule():
    if IS_SANITIZED:
        raise unittest.SkipTest("Python cannot load a sanitized library")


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

    def test_absent_data_are_told_of_without_flags(self):
        for data in (None, {"x": 1}):
            with self.assertRaisesRegex(bmod.BmodError, "`y` has no value") as caught:
                bmod.run("data y", data)
            self.assertNotIn("--data", str(caught.exception))

    def test_warnings_point_at_the_caller(self):
        with self.assertWarnsRegex(bmod.BmodWarning, "no `data` named x") as caught:
            bmod.run("query 1", {"x": 1})
        self.assertEqual(caught.filename, __file__)

    def test_an_unreliable_answer_warns(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            answer = bmod.run(COIN + "query m = E(p)", method="mcmc", draws=16)[0]
        self.assertFalse(answer.reliable)
        self.assertEqual(str(caught[-1].message), "unreliable answers: `m`")

    def test_a_program_may_be_named(self):
        self.assertEqual(bmod.run("query 1", program=Path(BMOD))[0].value, 1)
        with self.assertRaisesRegex(FileNotFoundError, "`program` names no/such/bmod"):
            bmod.run("query 1", program="no/such/bmod")

    def test_needs_only_the_standard_library(self):
        code = 'import bmod; print(bmod.run("data x; query sum(x)", {"x": (1, 2)})[0].value)'
        beside = Path(bmod.__file__).parents[1]
        self.assertEqual(subprocess.check_output([sys.executable, "-BSc", code], cwd=beside), b"3\n")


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
                         (np.ma.array([1], mask=[1]), [None]),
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
                         (pd.to_datetime(["2024-03-01"], utc=True), ["2024-03-01"]),
                         (pd.Series([5, 6], index=[3, 7]), [5, 6]), (pd.Series({"b": 1, "a": 2}), {"b": 1, "a": 2}))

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

    def test_rows_of_unequal_length_and_long_codes(self):
        self.assertEqual(seen([["NA"], ["a", "b"]], "x[2]"), ["a", "b"])
        for codes in ([2 ** 53 + 1, 5], np.array([2 ** 53 + 1, 5]), pd.Series([2 ** 53 + 1, 5], dtype="Int64")):
            self.assertEqual(seen(codes), ["9007199254740993", "5"])

    def test_series_pair_as_in_pandas(self):
        for first, second in [([2021, 2022, 2023], [2023, 2022, 2021]), ([0, 1, 2], [2, 1, 0]), ([3, 1, 2], [1, 2, 3]),
                              (["a", "b", "c"], ["c", "a", "b"]),
                              (pd.date_range("2024-03-01", periods=3), pd.date_range("2024-03-01", periods=3)[::-1])]:
            with self.subTest(first=first):
                a, b = pd.Series([6, 3, 30], first), pd.Series([6, 2, 2], second)
                found = bmod.run("data a, b; query a / b", {"a": a, "b": b})[0].to_numpy()
                self.assertEqual(found.tolist(), (a / b)[a.index].tolist())
        self.assertRaises(bmod.BmodError, bmod.run, "data a, b; query a / b",
                          {"a": pd.Series([1, 2], [2021, 2022]), "b": pd.Series([1, 2], [2022, 2023])})

    def test_whole_numbers_label_a_series_unless_they_number_its_rows(self):
        frame = pd.DataFrame({"year": [2022, 2021, 2021], "y": [1, 5, 2]})
        self.assertEqual(seen(frame.groupby("year").y.sum(), "x[2021]"), 7)
        self.assertEqual(seen(frame.year[::-1].map({2021: 2022, 2022: 2021}).value_counts(), "x[2021]"), 1)
        self.assertEqual(seen(frame.y[frame.y > 1], "x[1]"), 5)
        self.assertEqual(seen(frame.sort_values("y").y, "x[3]"), 5)

    def test_a_categorical_keeps_its_order(self):
        sizes = pd.Categorical(["high", "low", None, "mid"], ["low", "mid", "high"], ordered=True)
        self.assertEqual(seen(sizes, "levels(x)"), ["low", "mid", "high"])
        self.assertEqual(seen(sizes, 'x >= "mid"'), [True, False, None, True])
        self.assertEqual(seen(sizes.dropna(), "sort(x)"), ["low", "mid", "high"])
        self.assertEqual(list(seen(pd.DataFrame({"s": sizes}), "counts(drop_missing(x).s)")), ["low", "mid", "high"])
        self.assertRaisesRegex(bmod.BmodError, "not one of the levels", seen, sizes, 'x > "huge"')
        self.assertRaises(bmod.BmodError, seen, sizes.as_unordered(), 'x > "mid"')

    def test_a_zoned_time_is_read_by_its_clock(self):
        days = pd.to_datetime(["2024-03-01", "2024-07-01"]).tz_localize("Europe/Paris")
        for given in (days, list(days.to_pydatetime())):
            self.assertEqual(seen(given, 'x == "2024-03-01"'), [True, False])
        with self.assertWarnsRegex(bmod.BmodWarning, "offset from UTC changes"):
            self.assertEqual(seen(days + pd.Timedelta(hours=9)), ["2024-03-01T09:00:00", "2024-07-01T09:00:00"])

    def test_a_wide_frame(self):
        frame = pd.DataFrame(np.arange(8000).reshape(2, 4000)).add_prefix("c").assign(country="NA")
        self.assertEqual(seen(frame, "x.c3999"), [3999, 7999])

    def test_what_cannot_be_carried_is_named(self):
        self.assertRaisesRegex(TypeError, r"\['x'\]\['z'\]. holds a complex", seen, pd.DataFrame({"z": [1j]}))
        self.assertRaisesRegex(TypeError, "holds a set", seen, {1, 2})
        self.assertRaisesRegex(ValueError, "occurs twice", seen, pd.DataFrame([[1, 2]], columns=["a", "a"]))
        self.assertRaisesRegex(ValueError, "NUL", seen, "a\0b")
        self.assertRaisesRegex(TypeError, "dict or a DataFrame", bmod.run, "query 1", [1])


class LastingFit(PackageTest):
    def test_it_goes_on(self):
        fit = bmod.fit(COIN + "query first = E(p)")
        self.assertEqual((fit["first"].value, fit.query("E(p)").method), (8 / 12, "conjugate"))
        more = fit.run("data k; observe k ~ Binomial(4, p); query p", {"k": 0})
        self.assertEqual(more["p"].value["params"], {"alpha": 8, "beta": 8})
        self.assertRaisesRegex(bmod.BmodError, "`q`", fit.query, "E(q)")
        self.assertRaisesRegex(bmod.BmodError, "one expression", fit.query, "1; observe p > 0.9")
        self.assertRaisesRegex(bmod.BmodError, "cannot give", fit.run, "", {"k": -1})
        self.assertEqual(fit.query("E(p)").value, 0.5)
        self.assertEqual(fit.run("query E(p)", {"k": 4})[0].value, 0.75)

    def test_nothing_is_fitted_twice(self):
        fit = bmod.fit("mu ~ StudentT(3, 0, 1); observe [0.3, 1.2] ~ Normal(mu, 1); query E(mu)", method="mcmc")
        work = json.loads(fit._session.json())["gradient_evaluations"]
        self.assertRaises(bmod.BmodError, fit.query, "E(nu)")
        self.assertAlmostEqual(fit.draws("mu").mean(), fit.query("E(mu)").value)
        self.assertEqual(json.loads(fit._session.json())["gradient_evaluations"], work)
        self.assertGreater(work, 0)

    def test_draws_of_any_expression_go_together(self):
        for method in ("auto", "importance", "mcmc"):
            with self.subTest(method):
                fit = bmod.fit(COIN, method=method, chains=2)
                p, both = fit.draws("p"), fit.draws("{odds: p / (1 - p), high: [p > 0.5, p > 0.9]}")
                self.assertEqual((len(p), both["high"].shape, both["high"].dtype), (2, (*p.shape, 2), bool))
                np.testing.assert_allclose(both["odds"], p / (1 - p))
                np.testing.assert_array_equal(fit.query("draws(p)").to_numpy()[:p.size], p.ravel())
                self.assertAlmostEqual(fit.draws("prior(p)", 2000).mean(), 0.5, delta=0.05)

    def test_answers_in_pandas(self):
        fit = bmod.fit('a[g in ["x", "y"]] ~ Normal({x: 1, y: 2}[g], 1); c ~ Categorical({no: 0.25, yes: 0.75})')
        self.assertEqual(fit.query("summary()").to_pandas().set_index("name")["mean"].tolist(), [1, 2])
        self.assertEqual(fit.query("E(a)").to_pandas().to_dict(), {"x": 1, "y": 2})
        self.assertAlmostEqual(fit.query("a").to_pandas().high["y"], 2 + 1.959964, places=5)
        self.assertEqual(fit.query("c").to_pandas().to_dict(), {"no": 0.25, "yes": 0.75})
        self.assertEqual(fit.query("[[1, 2], [3, 4]]").to_pandas().loc[2, 1], 3)

    def test_answers_are_those_of_the_command(self):
        script = """n[k in [5, 3]] ~ Poisson(k); b[1..2] ~ Bernoulli([0.25, 0.5]); t ~ Choice(["u", "v"])
            query n; query b; query t; query summary(); query {a: [], z: 1 > 0, f: x => x}; explain E(n)"""
        fields = ("name", "value", "error", "method", "reliable", "line")
        self.assertEqual([[getattr(answer, key) for key in fields] for answer in bmod.run(script)],
                         [[query[key] for key in fields] for query in self.report(script)["queries"]])

    def test_a_plot_shows_itself(self):
        self.assertTrue(ElementTree.fromstring(bmod.fit(COIN).plot("p")._repr_svg_()).tag.endswith("svg"))

    def test_regression_agrees_with_least_squares(self):
        rng = np.random.default_rng(1)
        frame = pd.DataFrame({"x": rng.normal(size=400), "g": pd.Categorical(["b", "a"] * 200, ["b", "a"])})
        frame["y"] = 1 + 2 * frame.x + (frame.g == "a") + rng.normal(size=400)
        best = np.linalg.lstsq(np.c_[np.ones(400), frame.x, frame.g == "a"], frame.y, rcond=None)[0]
        fit = bmod.regression("y ~ x + g", frame)
        found = fit.query("E(m.b)").to_pandas()
        self.assertEqual(list(found.index), ["(Intercept)", "x", "ga"])
        np.testing.assert_allclose(found, best, atol=0.01)
        new = pd.DataFrame({"x": [0, 1], "g": ["a", "b"]})
        np.testing.assert_allclose(fit.predict("m.mean", d=new).value["mean"], best[0] + best[[2, 1]], atol=0.02)
        self.assertEqual(fit.predict_draws(new).shape[2:], (2,))

    def test_a_date_in_a_formula_counts_days(self):
        frame = pd.DataFrame({"day": pd.date_range("2024-02-20", periods=40), "y": np.arange(40) / 2 + [0, 0.01] * 20})
        fit = bmod.regression("y ~ day", frame)
        self.assertAlmostEqual(fit.query('E(m.b["day"])').value, 0.5, delta=0.001)
        self.assertAlmostEqual(fit.predict({"day": datetime.date(2024, 4, 10)}).value["mean"], 25, delta=0.05)

    def test_regression_takes_its_options(self):
        frame = pd.DataFrame({"k": [30, 10], "n": [50, 50], "x": [0, 1]})
        fit = bmod.regression("k ~ x", frame, "binomial", trials="n", priors={"x": "Normal(0, 0.001)"}, seed=2)
        self.assertAlmostEqual(fit.query("E(m.mean[1])").value, 20, delta=0.5)
        sizes = pd.Categorical.from_codes([0] * 60 + [1] * 30 + [2] * 10, ["low", "mid", "high"], ordered=True)
        fit = bmod.regression("size ~ 1", pd.DataFrame({"size": sizes}), "ordinal")
        np.testing.assert_allclose(fit.query("E(inv_logit(m.cutpoints))").value, [0.6, 0.9], atol=0.03)


class Stopping(PackageTest):
    def test_ctrl_c_leaves_the_fit_alive(self):
        for threads in (1, 2):
            has_begun = threading.Event()
            fit = bmod.fit(ENDLESS_RUN + COIN, threads=threads, progress=lambda *_: has_begun.set())
            threading.Thread(target=lambda: has_begun.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
            self.assertRaises(KeyboardInterrupt, fit.query, "E(p)")
            self.assertEqual(fit.run('set method = "auto"; query E(p)')[0].value, 8 / 12)

    def test_other_threads_go_on_and_can_cancel(self):
        has_begun = threading.Event()
        fit = bmod.fit(ENDLESS_RUN + COIN, progress=lambda *_: has_begun.set())
        with ThreadPoolExecutor(3) as pool:
            endless = pool.submit(fit.query, "E(p)")
            has_begun.wait()
            means = pool.map(lambda k: bmod.fit(f"p ~ Beta({k}, 1)").query("E(p)").value, range(1, 9))
            np.testing.assert_allclose(list(means), [k / (k + 1) for k in range(1, 9)])
            fit.cancel()
            self.assertRaisesRegex(bmod.BmodError, "interrupted", endless.result)

    def test_what_the_progress_function_raises_comes_out(self):
        fit = bmod.fit(ENDLESS_RUN + COIN, progress=lambda *_: fit.query("1"))
        self.assertRaisesRegex(RuntimeError, "own progress", fit.query, "E(p)")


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

    def test_a_comment_on_the_first_line(self):
        self.assertIn("n = 2", self.cell("data n = 1; query n", "--set n=2  # it's two").stdout)

    def test_flags_that_write(self):
        shown = self.cell(COIN + "query p", f"--json --report {self.folder}/r.html --draws-csv {self.folder}/draws")
        self.assertEqual(json.loads(shown.stdout)["queries"][0]["value"]["params"], {"alpha": 8, "beta": 4})
        self.assertIn("Beta", (self.folder / "r.html").read_text())
        self.assertTrue((self.folder / "draws/chain-4.csv").exists())

    def test_cells_go_on_from_one_another(self):
        self.cell("p ~ Beta(1, 1)")
        self.cell("q ~ Beta(1, 3)")
        for k in (7, 2):
            shown = self.cell("data k; observe k ~ Binomial(8, p); query both = E(p + q)", k=k)
            self.assertIn(f"both = {(k + 1) / 10 + 0.25:g}", shown.stdout)
        self.assertIn("replaces", shown.stderr)
        self.assertIn("q", self.cell("query summary()").stdout)
        self.cell("observe 1 ~ Bernoulli(q)")
        self.assertIn("count again", self.cell("observe 1 ~ Bernoulli(q)").stderr)

    def test_a_whole_script_is_a_run_of_its_own(self):
        for name in "ppq":
            shown = self.cell(f"{name} ~ Beta(1, 1); observe 7 ~ Binomial(9, {name}); query e = evidence()")
            self.assertIn("e = 0.1 ", shown.stdout)
        self.assertIn("rows(summary()) = 2", self.cell("r ~ Beta(1, 1); query rows(summary())", "--continue").stdout)
        self.cell("query E(r)", "--new")
        self.assertIsInstance(self.error, bmod.BmodError)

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
