"""Reported errors: a quick run of the calibration benchmark, and the errors that answers inherit."""

import math
import sys
import unittest

from support import ROOT, ProgramTest

sys.path.append(str(ROOT / "bench"))
import calibration  # noqa: E402


class Calibration(unittest.TestCase):
    def test_importance_sampling(self):
        # It rightly flags most runs of the hierarchy, so 14% of all. It takes 80 seeds to tell that from a sixth.
        self.assert_errors_cover_and_ranks_are_uniform(("importance",), seeds=80)

    def test_mcmc_and_smc(self):
        self.assert_errors_cover_and_ranks_are_uniform(("mcmc", "smc"), seeds=15)

    def test_latent(self):
        self.assert_errors_cover_and_ranks_are_uniform(("latent",), seeds=30, models=calibration.LATENT_MODELS)

    def assert_errors_cover_and_ranks_are_uniform(self, samplers, seeds, models=calibration.MODELS):
        results = [calibration.calibrate(model, seeds, samplers) for model in models]
        for sampler in samplers:
            covered = [hit for result in results for hit in result[sampler].covered]
            ranks = [rank for result in results for rank in result[sampler].ranks]
            flagged = sum(result[sampler].flagged for result in results)
            with self.subTest(sampler):
                self.assertLess(flagged, len(ranks) / 6)
                # With 180 means, the fewest here, the share has a standard error of 0.016.
                self.assertGreater(sum(covered) / len(covered), 0.89)
                self.assertGreater(calibration.Tally(ranks).uniformity(), 0.001)


class InheritedErrors(ProgramTest):
    def test_a_level_that_was_sampled_brings_its_error(self):
        level, *ends = self.report("""b[1..3] ~ Laplace(0, 1); observe 1 ~ StudentT(4, sum(b), 1); u ~ Uniform(0, 1)
            query p = P(b[1] > 0)
            query interval(u, p)[2]
            query summary(u, level=p).high[1]""")["queries"]
        for end in ends:
            self.assertAlmostEqual(end["error"] / level["error"], 0.5, delta=0.01)

    def test_errors_cover_the_steps_of_an_ode(self):
        mean, best = self.report("""swing = (w, t) => ode((s, z) => [z[2], -w^2 * z[1]], [1, 0], t, rtol=1e-4)[:, 1]
            k ~ Uniform(1, 2)
            query E(swing(k, [20])[1])
            w ~ Uniform(1.29, 1.31); t = linspace(2, 200, 40)
            observe cos(1.3 * t) ~ Normal(swing(w, t), 0.01)
            query mle(w)""")["queries"]
        for query, truth in (mean, (math.sin(40) - math.sin(20)) / 20), (best, 1.3):
            self.assertLess(abs(query["value"] - truth), query["error"])
            self.assertLess(query["error"], 1e-3)

    def test_the_rounding_of_a_large_solve_is_carried_through_a_product(self):
        query, = self.report("""t = 1..40; A = [1 + 1e-11 * (t == i) for i in t]
            query (inverse(A) @ (t - 20.5))[1] * 1e-11""")["queries"]
        self.assertLess(abs(query["value"] + 19.5), query["error"])

    def test_an_integral_keeps_the_error_of_the_sampled_mean_in_it(self):
        queries = self.report("""b[1..3] ~ Laplace(0, 1); observe 1 ~ StudentT(4, sum(b), 1)
            z ~ Normal(b[1], 1); u ~ Normal(0, 1)
            query m = E(b[1])
            query E(sin(u + m))
            query E(sin(z), using="mean")
            query posterior(u + sin(u) + m).median""")["queries"]
        mean, error = queries[0]["value"], queries[0]["error"]
        # E sin(u + m) = sin(m) / sqrt(e), and the median of u + sin(u) is 0.
        slope = math.cos(mean) / math.sqrt(math.e)
        for query, expected in zip(queries[1:], [slope * error, slope * error, error], strict=True):
            with self.subTest(query["name"]):
                self.assertAlmostEqual(query["error"] / expected, 1, delta=0.25)
