"""`to_arviz` against the real ArviZ. test_install_packages.py runs this in a Python that has it."""

import math
import unittest
import warnings

import arviz as az
import matplotlib
import numpy as np
import pandas as pd

import bmod

matplotlib.use("Agg")

SCHOOLS = """data y, s
mu ~ Normal(0, 5); tau ~ HalfCauchy(5)
theta[name in levels(["A", "B", "C", "D", "E", "F", "G", "H"])] ~ Normal(mu, tau)
gap = theta["A"] - theta["B"]
observe y ~ Normal(theta, s)"""
SCORES = pd.DataFrame({"y": [28, 8, -3, 7, -1, 1, 18, 12], "s": [15, 10, 16, 11, 9, 11, 10, 18]}, list("ABCDEFGH"))


class Arviz(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Estimated shape parameter")

    def assert_loo_agrees(self, tree, own):
        self.assertAlmostEqual(az.loo(tree).elpd, own.value["elpd"], delta=0.25)

    def test_a_hierarchy_by_each_method(self):
        for method in ("auto", "mcmc"):
            with self.subTest(method):
                fit = bmod.fit(SCHOOLS, {"y": SCORES.y, "s": SCORES.s}, method=method)
                tree = fit.to_arviz()
                theirs, ours = az.summary(tree, round_to="none"), fit.summary().to_pandas()
                self.assertEqual(list(theirs.index), ["mu", "tau", *(f"theta[{name}]" for name in SCORES.index), "gap"])
                np.testing.assert_array_less(abs(theirs["mean"].values[:10] - ours["mean"]), 0.15 * ours.sd)
                theta = tree.posterior["theta"]
                np.testing.assert_allclose(tree.posterior["gap"], theta.loc[:, :, "A"] - theta.loc[:, :, "B"])
                z = (SCORES.y.values - theta.values) / SCORES.s.values
                np.testing.assert_allclose(tree.log_likelihood["y"],
                                           -z ** 2 / 2 - np.log(SCORES.s.values * math.sqrt(2 * math.pi)))
                noise = (tree.posterior_predictive["y"].values - theta.values) / SCORES.s.values
                self.assertAlmostEqual(noise.std(), 1, delta=0.03)
                self.assertEqual(tree.observed_data["y"].to_series().to_dict(), SCORES.y.to_dict())
                self.assert_loo_agrees(tree, fit.query("loo()"))
                az.plot_ppc_dist(tree)
        self.assertLessEqual({"diverging", "energy", "lp", "tree_depth"}, set(tree.sample_stats))
        self.assertEqual(tree.sample_stats["diverging"].sum(), fit.query("E(mu)").diagnostics["divergences"])

    def test_a_model_with_arguments(self):
        fit = bmod.fit("model rate(a, y) { r ~ Gamma(a, rate=1); observe y ~ Poisson(r) }; k = [3, 4, 2, 3, 5, 4]")
        tree = fit.to_arviz("rate(3, k)")
        self.assertAlmostEqual(float(tree.posterior["r"].mean()), 24 / 7, delta=0.05)
        self.assert_loo_agrees(tree, fit.query("loo(rate(3, k))"))

    def test_a_regression_with_gaps(self):
        rng = np.random.default_rng(1)
        frame = pd.DataFrame({"x": rng.normal(size=60), "g": list("abcde") * 12})
        frame["y"] = rng.poisson(np.exp(1 + frame.x / 2)).astype(float)
        frame.loc[4, "y"] = math.nan
        fit = bmod.regression("y ~ x + (1 | g)", frame, "poisson")
        tree = fit.to_arviz()
        self.assertIn("b[x]", az.summary(tree).index)
        self.assertNotIn(5, tree.log_likelihood["y"].y_dim_0)
        self.assert_loo_agrees(tree, fit.query("loo(m)"))
        highest = (tree.posterior_predictive["y"].max("y_dim_0") > frame.y.max()).mean()
        own = fit.query("P(max(predict(m.y)[not is_missing(d.y)]) > max(drop_missing(d).y))")
        self.assertAlmostEqual(float(highest), own.value, delta=0.05)

    def test_a_sequence_is_scored_by_the_steps_that_are_seen(self):
        fit = bmod.fit("""y = [0.1, -0.3, missing, 2.5, 3.1, 0, missing, 1.9, 0, 2.2]; m ~ Normal(2, 0.5)
                          observe y ~ HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [Normal(0, 1), Normal(m, 1)])""")
        tree = fit.to_arviz()
        self.assertEqual(tree.log_likelihood["y"].shape[2:], (8,))
        self.assertEqual(tree.posterior_predictive["y"].shape[2:], (8,))
        self.assert_loo_agrees(tree, fit.query("loo()"))

    def test_one_long_vector_is_scored_by_its_entries(self):
        fit = bmod.fit("""x = 1..6; y = [0.3, 1.1, 0.8, 0.1, -0.5, -0.2]; size ~ Gamma(8, rate=8)
                          observe y ~ MvNormal(0, rbf_kernel(x, size, 1.5) + 0.2 * identity(6))""")
        self.assert_loo_agrees(fit.to_arviz(), fit.query("loo()"))
