"""A quick sample of the differential benchmark, and checks of its reference against algebra."""

import sys
import unittest

import numpy as np
from scipy import stats

from support import IS_SANITIZED, PATIENCE, ROOT

sys.path.append(str(ROOT / "bench"))
import differential  # noqa: E402
from differential import families, models, questions, reference  # noqa: E402


def model_of(declare, y):
    model = models.Model(0)
    model.unknowns = []
    model.likelihood, model.y = declare(model), models.as_rows(y)
    return model


class Reference(unittest.TestCase):
    def setUp(self):
        self.enterContext(np.errstate(all="ignore"))

    def test_densities_are_scipys(self):
        special = {"Beta": (2.5, 6), "Triangular": (1, 2, 6), "Bernoulli": (0.3,), "Geometric": (0.3,),
                   "Binomial": (9, 0.3), "Hypergeometric": (30, 12, 9), "VonMises": (0.5, 7)}
        for name, family in families.FAMILIES.items():
            with self.subTest(name):
                parameters = special.get(name, (2, 5, 1.5)[:family.spelling.count("{}")])
                law = family.scipy(*parameters)
                x = law.rvs(size=20, random_state=np.random.default_rng(1))
                expected = law.logpmf(x) if x.dtype.kind == "i" else law.logpdf(x)
                np.testing.assert_allclose(family.log_density(x, *parameters), expected, atol=1e-11)
                if family.log_survival:
                    np.testing.assert_allclose(family.log_survival(x, *parameters), law.logsf(x), atol=1e-11)

    def test_a_prior_far_from_the_data(self):
        prior = models.law("Normal", 1e6 - 200, 1)
        model = model_of(lambda m: models.law("Normal", m.declare(1e6, 1, prior), 1), [1e6])
        found, exact = reference.Reference(model).fine, stats.norm(1e6 - 100, np.sqrt(0.5))
        self.assertAlmostEqual(found.log_evidence, stats.norm.logpdf(200, 0, np.sqrt(2)), 6)
        np.testing.assert_allclose(questions.shortest(found, 0, 0.8), exact.interval(0.8), rtol=0,
                                   atol=questions.WORST_GAP)

    def test_moments_that_do_and_do_not_exist(self):
        # The posterior is InverseGamma(1.5, 3).
        model = model_of(lambda m: models.law("Normal", 0, models.combine(
            "sqrt({})", np.sqrt, m.declare(1, 1, models.law("InverseGamma", 1, 1), low=0))), [2])
        found = reference.Reference(model).fine
        self.assertAlmostEqual(found.mean(found.values[0]), 6, 7)
        self.assertEqual(found.mean(found.values[0] ** 2), np.inf)

    def test_verdicts(self):
        question = questions.Question("mean", "E(a)", 1, np.array([2.0]))
        for value, method, reliable, verdict in [(2.03, "mcmc", True, "right"), (2.05, "mcmc", True, "wrong"),
                                                 (2.03, "quadrature", True, "wrong"), ("nan", "mcmc", True, "wrong"),
                                                 (9, "mcmc", False, "flagged")]:
            answer = {"value": value, "error": 0.01, "method": method, "reliable": reliable}
            self.assertEqual(differential.judge(question, answer)[0], verdict, answer)


class Sample(unittest.TestCase):
    def test_answers_are_right_and_seldom_flagged(self):
        cases = [differential.make_case(seed) for seed in range(8 if IS_SANITIZED else 40)]
        outcomes = [outcome for case in cases for outcome in differential.run_methods(case, PATIENCE)]
        chosen = [outcome.verdict for outcome in outcomes if outcome.method == "auto"]
        self.assertGreater(len(chosen), 4 * len(cases))
        self.assertLess(chosen.count("flagged") + chosen.count("out of time"), 0.03 * len(chosen))
        wrong = [str(outcome) for outcome in outcomes if outcome.verdict == "wrong"]
        self.assertFalse(wrong, "\n".join(wrong))
