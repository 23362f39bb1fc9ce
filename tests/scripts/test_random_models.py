"""Seeded random models: every method that applies agrees with the others, and no valid model breaks bmod."""

import json
import os
import random

from support import IS_SANITIZED, ProgramTest

TIME_LIMIT_S = 60 if IS_SANITIZED else 5
SEEDS = range(int(os.environ.get("FIRST_SEED", 0)), int(os.environ.get("LAST_SEED", 40)))
METHODS = ("auto", "conjugate", "enumeration", "quadrature", "simulation", "importance", "mcmc", "smc")

PRIORS = {
    "real": ["Normal({r}, {p})", "StudentT(6, {r}, {p})", "Laplace({r}, {p})", "Logistic({r}, {p})", "Uniform(-2, 3)"],
    "positive": ["Gamma(shape=3, rate={p})", "LogNormal(0, 0.4)", "InverseGamma(7, 6)", "Weibull(3, 1.5)",
                 "Truncated(Normal({p}, 1), lower=0.3)"],
    "chance": ["Beta(2, 3)", "Uniform(0.1, 0.9)", "Choice([0.2, 0.5, 0.7])", "Beta(1, 1)"],
    "count": ["DiscreteUniform(1, 4)", "Binomial(3, {c})", "Poisson(1.5)", "Bernoulli({c})"],
}
LIKELIHOODS = ["[0.4, -1.1, 1.7] ~ Normal({r}, {p})", "[0.8, 2] ~ StudentT(4, {r} + {k}, {p})",
               "[2, 0, 3] ~ Poisson({p})", "[1, 4] ~ Poisson({p} * [1, 2.5] + {k})", "3 ~ Binomial(7, {c})",
               "[1, 0, 1] ~ Bernoulli(logit={r} * [1, -1, 2])", "[0.7, 1.9] ~ Exponential({p})",
               "[0.2, 1.5] ~ Mixture([{c}, 1 - {c}], [Normal({r}, 1), Normal(2, {p})])",
               "[0.5, 2] ~ Censored(Normal({r}, 1), upper=2)", "[0, 2] ~ NegativeBinomial({p}, {c})"]
QUESTIONS = ["E({u})", "SD({u})", "P({u} > 0.55)", "E(tanh({u} * {v}))", "E({u} | {v} > 0.45)"]
ANY_QUESTIONS = QUESTIONS + ["{u}", "{u} + {v}", "map({u})", "mle({u})", "hdi({u})", "Corr({u}, {v} + {u})",
                             "loo().elpd", "summary()", 'bayes({u}, loss="zero_one")', "interval(exp({u} / 9))",
                             "bayes({u}, loss=(t, a) => abs(t - a)^1.5)", "sensitivity({u})"]


class Model:
    def __init__(self, seed, most_unknowns):
        self.random = random.Random(seed)
        self.names = {kind: [] for kind in PRIORS}
        self.lines = []
        for k in range(self.random.randint(1, most_unknowns)):
            kind = self.random.choice(list(PRIORS))
            self.lines.append(f"x{k} ~ {self.filled(PRIORS[kind])}")
            self.names[kind].append(f"x{k}")
        self.lines += [f"observe {self.filled(LIKELIHOODS)}" for _ in range(self.random.randint(1, 3))]

    def filled(self, templates):
        def pick(kind, constant):
            return self.random.choice(self.names[kind] or [constant])

        unknowns = sum(self.names.values(), []) or [""]
        return self.random.choice(templates).format(
            r=pick("real", "0.5"), p=pick("positive", "1.2"), c=pick("chance", "0.4"), k=pick("count", "1"),
            u=self.random.choice(unknowns), v=self.random.choice(unknowns))

    def script(self, questions):
        asked = [f"query {self.filled(questions)}" for _ in range(3)]
        return "\n".join([f"set time_limit = {TIME_LIMIT_S}", *self.lines, *asked, "query log_evidence()"])


class RandomModels(ProgramTest):
    def test_methods_agree(self):
        compared = 0
        for seed in SEEDS:
            script = Model(seed, 3).script(QUESTIONS)
            reports = {method: self.report(script, "--method", method) for method in METHODS}
            self.assertEqual(reports["auto"]["errors"], [], script)
            for method, report in reports.items():
                for error in report["errors"]:
                    self.assertRegex(error["message"], "cannot apply|evidence .* cannot be estimated", script)
                for best, other in zip(reports["auto"]["queries"], report["queries"]):
                    if best["reliable"] and other["reliable"]:
                        allowed = 5 * (best["error"] + other["error"]) + 1e-8
                        with self.subTest(seed=seed, method=method, name=best["name"]):
                            self.assertAlmostEqual(best["value"], other["value"], delta=allowed, msg=script)
                        compared += method != "auto"
        self.assertGreater(compared, 10 * len(SEEDS))

    def test_no_model_breaks(self):
        for seed in SEEDS:
            script = Model(seed + 10_000, 6).script(ANY_QUESTIONS)
            with self.subTest(seed=seed):
                report = self.report(script)
                self.assertEqual(report["errors"], [], script)
                for query in report["queries"]:
                    is_flagged = not query["reliable"] or report["warnings"]
                    self.assertTrue('"nan"' not in json.dumps(query) or is_flagged, script)
