"""The method for many Normal effects, against dense algebra and quadrature done here, and against NUTS."""

import json

import numpy as np
from scipy import special, stats

from support import ProgramTest


def grid(*axes):
    """The midpoints of a lattice with (low, high, count) along each axis, and the log volume of a cell."""
    lines = [low + (high - low) * (np.arange(count) + 0.5) / count for low, high, count in axes]
    points = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(axes))
    return points, sum(np.log((high - low) / count) for low, high, count in axes)


def averaged(points, log_masses, means, squares):
    weights = special.softmax(log_masses)
    mean = weights @ means
    return {"scales": weights @ points, "means": mean, "sds": np.sqrt(weights @ squares - mean ** 2),
            "evidence": special.logsumexp(log_masses)}


def normal_rows(design, y, prior_precision, *axes):
    """The scales have HalfNormal(1) priors, and the last is the sd of the rows."""
    points, log_volume = grid(*axes)
    gram, pull, rows = design.T @ design, design.T @ y, []
    for scales in points:
        prior, variance = prior_precision(scales), scales[-1] ** 2
        covariance = np.linalg.inv(prior + gram / variance)
        mean = covariance @ pull / variance
        log_mass = (np.linalg.slogdet(prior)[1] + np.linalg.slogdet(covariance)[1]
                    - len(y) * np.log(2 * np.pi * variance) - (y @ y - pull @ mean) / variance) / 2
        rows.append((log_mass, mean, mean ** 2 + np.diag(covariance)))
    log_masses, means, squares = map(np.array, zip(*rows))
    return averaged(points, log_masses + stats.halfnorm.logpdf(points).sum(axis=1) + log_volume, means, squares)


def one_grouping(log_likelihood, y, *axes):
    """Row g of y has the effect a[g] ~ Normal(mu, tau), with mu ~ Normal(0, 2) and tau ~ HalfNormal(2)."""
    points, log_volume = grid(*axes)
    a, log_step = grid((-16, 16, 1600))
    likelihoods = np.exp(log_likelihood(y[None], a[:, :, None]).sum(axis=2))
    priors = stats.norm.pdf(a.T, points[:, :1], points[:, 1:]) * np.exp(log_step)
    masses, firsts, seconds = (priors @ (likelihoods * a ** power) for power in range(3))
    log_priors = stats.norm.logpdf(points[:, 0], 0, 2) + stats.halfnorm.logpdf(points[:, 1], 0, 2)
    return averaged(points, np.log(masses).sum(axis=1) + log_priors + log_volume, firsts / masses, seconds / masses)


class LatentTest(ProgramTest):
    def answers(self, script, data, *flags):
        self.write("data.json", json.dumps({name: np.asarray(value).tolist() for name, value in data.items()}))
        report = self.report(f"data {', '.join(data)}\n{script}", "--data", "data.json", *flags)
        self.assertEqual(report["errors"], [])
        return report["queries"]

    def assert_near(self, answer, expected, error=0.0):
        self.assertEqual((answer["method"], answer["reliable"]), ("latent", True), answer["name"])
        gaps = np.abs(np.subtract(answer["value"], expected)) / np.hypot(answer["error"], error)
        self.assertLess(np.max(gaps), 4.5, answer["name"])

    def assert_spellings_give(self, exact, spellings, data, scales, effects, *flags):
        questions = f"\nquery E({scales}); query E({effects}); query SD({effects})"
        for seed, (name, script) in enumerate(spellings.items()):
            with self.subTest(name):
                evidence = "" if "Flat" in script else "; query log_evidence()"
                answers = self.answers(script + questions + evidence, data, "--seed", str(seed), *flags)
                for answer, key in zip(answers, ["scales", "means", "sds", "evidence"]):
                    self.assert_near(answer, exact[key], 0.002)

    def assert_agrees_with_nuts(self, script, data):
        for ours, nuts in zip(self.answers(script, data), self.answers(script, data, "--method", "mcmc"), strict=True):
            self.assertTrue(nuts["reliable"])
            self.assert_near(ours, nuts["value"], nuts["error"])


def crossed(rows, first, second):
    rng = np.random.default_rng(1)
    g, h = rng.integers(first, size=rows), rng.integers(second, size=rows)
    y = 1 + rng.normal(0, 0.8, first)[g] + rng.normal(0, 0.4, second)[h] + rng.normal(0, 0.6, rows)
    design = np.hstack([np.ones((rows, 1)), np.eye(first)[g], np.eye(second)[h]])
    data = {"y": y, "g": g + 1, "h": h + 1}
    return data, design, lambda s: np.diag(np.repeat([2, *s[:2]], [1, first, second]) ** -2.0)


class NormalRows(LatentTest):
    def test_crossed_effects(self):
        data, design, prior = crossed(120, 14, 8)
        exact = normal_rows(design, data["y"], prior, (0, 2.4, 20), (0, 2.4, 30), (0.35, 0.85, 12))
        start = "s[1..3] ~ HalfNormal(1); mu ~ Normal(0, 2); b[1..8] ~ Normal(0, s[2])\n"
        rows = "\nobserve y ~ Normal(mu + a[g] + b[h], s[3])"
        spellings = {
            "centred": start + "a[1..14] ~ Normal(0, s[1])" + rows,
            "not centred": start + "z[1..14] ~ Normal(0, 1); a = s[1] * z" + rows,
            "round the mean": start + "m[1..14] ~ Normal(mu, var=s[1]^2); a = m - mu\n"
                                      "for i in 1..120 { observe y[i] ~ Normal(m[g[i]] + b[h[i]], s[3]) }",
            "as a vector": start + "a ~ MvNormal(0, s[1]^2 * identity(14))" + rows,
            "as a factor": start + "a[1..14] ~ Flat(); factor -sum(a^2) / (2 * s[1]^2) - 14 * log(s[1])" + rows,
            "by chains": "set chains = 4\n" + start + "a[1..14] ~ Normal(0, s[1])" + rows,
        }
        self.assert_spellings_give(exact, spellings, data, "s", "concat(mu, a, b)")

    def test_a_walk(self):
        rng, n = np.random.default_rng(2), 40
        y = np.cumsum(rng.normal(0, 0.4, n)) + rng.normal(0, 0.5, n)
        steps, first = np.diff(np.eye(n), axis=0), np.diag(np.eye(n)[0])
        exact = normal_rows(np.eye(n), y, lambda s: first / 4 + steps.T @ steps / s[0] ** 2, (0, 1.5, 40), (0, 1.2, 40))
        walks = {
            "a loop": "x[1] ~ Normal(0, 2); for t in 2..40 { x[t] ~ Normal(x[t - 1], s[1]) }",
            "a sum": "x1 ~ Normal(0, 2); z[1..39] ~ Normal(0, 1); x = cumsum(concat(x1, s[1] * z))",
            "a scaled sum": "x1 ~ Normal(0, 2); z[1..39] ~ Normal(0, 1); x = x1 + s[1] * cumsum(concat(0, z))",
            "a precision": "x ~ MvNormal(0, precision=first / 4 + K / s[1]^2)",
            "a quadratic form": "x[1..40] ~ Flat(); factor -x[1]^2 / 8 - (x @ K @ x) / (2 * s[1]^2) - 39 * log(s[1])",
        }
        spellings = {name: f"s[1..2] ~ HalfNormal(1); {walk}\nobserve y ~ Normal(x, s[2])"
                     for name, walk in walks.items()}
        data = {"y": y, "first": first, "K": steps.T @ steps}
        self.assert_spellings_give(exact, spellings, data, "s", "x", "--method", "latent")

    def test_a_long_walk_with_known_scales(self):
        y, steps = np.sin(np.arange(450) / 20), np.diff(np.eye(450), axis=0)
        covariance = np.linalg.inv(np.diag(np.eye(450)[0]) + 100 * steps.T @ steps + 4 * np.eye(450))
        means, sds = self.answers("""x[1] ~ Normal(0, 1); for t in 2..450 { x[t] ~ Normal(x[t - 1], 0.1) }
            observe y ~ Normal(x, 0.5); query E(x); query SD(x)""", {"y": y}, "--method", "latent")
        self.assert_near(means, covariance @ (4 * y))
        self.assert_near(sds, np.sqrt(np.diag(covariance)))

    def test_a_walk_so_long_that_most_heights_are_interpolated(self):
        rng, n = np.random.default_rng(11), 4000
        y = np.cumsum(rng.normal(0, 0.3, n)) + rng.normal(0, 0.5, n)
        points, log_volume = grid((0.24, 0.36, 40), (0.45, 0.55, 40))
        mean, variance, log_masses = 0, 4, stats.halfnorm.logpdf(points).sum(axis=1) + log_volume
        for seen in y:
            total = variance + points[:, 1] ** 2
            log_masses -= (np.log(2 * np.pi * total) + (seen - mean) ** 2 / total) / 2
            mean += variance / total * (seen - mean)
            variance = variance * (1 - variance / total) + points[:, 0] ** 2
        exact = averaged(points, log_masses, points, points ** 2)
        answers = self.answers("""s[1..2] ~ HalfNormal(1); x[1] ~ Normal(0, 2)
            for t in 2..4000 { x[t] ~ Normal(x[t - 1], s[1]) }
            observe y ~ Normal(x, s[2]); query E(s); query SD(s); query log_evidence()""", {"y": y}, "--draws", "40000")
        for answer, key in zip(answers, ["means", "sds", "evidence"]):
            self.assert_near(answer, exact[key])

    def test_groupings_too_large_to_factor_together(self):
        data, design, _ = crossed(2500, 260, 260)
        exact = normal_rows(design, data["y"], lambda s: np.diag(np.repeat([2, 0.8, s[0]], [1, 260, 260]) ** -2.0),
                            (0.28, 0.52, 8), (0.555, 0.645, 7))
        scales, effects = self.answers("""s[1..2] ~ HalfNormal(1); mu ~ Normal(0, 2)
            a[1..260] ~ Normal(0, 0.8); b[1..260] ~ Normal(0, s[1])
            observe y ~ Normal(mu + a[g] + b[h], s[2])
            query E(s); query E(concat(mu, a, b))""", data, "--method", "latent")
        self.assertIn("r_hat", scales["diagnostics"])
        self.assert_near(scales, exact["scales"])
        self.assert_near(effects, exact["means"])

    def test_correlated_slopes(self):
        rng, g = np.random.default_rng(3), np.repeat(np.arange(12), 6)
        x, u = rng.normal(size=72), rng.multivariate_normal([1, 0], [[1, 0.4], [0.4, 0.5]], 12)
        self.assert_agrees_with_nuts("""m[1..2] ~ Normal(0, 2); s[1..3] ~ HalfNormal(1); R ~ LKJ(2, 2)
            u[1..12] ~ MvNormal(m, diag(s[1..2]) @ R @ diag(s[1..2]))
            observe y ~ Normal(u[g, 1] + u[g, 2] * x, s[3])
            query E(concat(m, s, R[1, 2], u[1]))""", {"y": rng.normal(u[g, 0] + u[g, 1] * x, 0.5), "x": x, "g": g + 1})


class OtherRows(LatentTest):
    START = "mu ~ Normal(0, 2); tau ~ HalfNormal(2)\n"
    CENTRED, SCALED = START + "a[1..40] ~ Normal(mu, tau)\n", START + "z[1..40] ~ Normal(0, 1); a = mu + tau * z\n"

    def assert_rows_give(self, log_likelihood, y, spellings):
        exact = one_grouping(log_likelihood, y, (-3, 3, 60), (0, 7, 100))
        data = {"y": y.ravel(), "g": np.repeat(np.arange(1, 41), y.shape[1])}
        self.assert_spellings_give(exact, spellings, data, "[mu, tau]", "a")

    def test_yes_or_no_in_small_groups(self):
        rng = np.random.default_rng(4)
        y = rng.binomial(1, special.expit(rng.normal(0, 2, (40, 1))), (40, 3))
        self.assert_rows_give(lambda y, a: y * a - np.logaddexp(0, a), y, {
            "centred": self.CENTRED + "observe y ~ Bernoulli(logit=a[g])",
            "by chances": self.SCALED + "p = inv_logit(a); observe y ~ Binomial(1, p[g])"})

    def test_counts(self):
        rng = np.random.default_rng(5)
        y = rng.poisson(np.exp(rng.normal(0, 1, (40, 1))), (40, 2))
        self.assert_rows_give(lambda y, a: y * a - np.exp(a) - special.gammaln(y + 1), y, {
            "centred": self.CENTRED + "observe y ~ Poisson(exp(a[g]))",
            "not centred": self.SCALED + "observe y ~ Poisson(log_rate=a[g])"})

    def test_heavy_tails(self):
        rng = np.random.default_rng(6)
        y = rng.normal(0, 1, (40, 1)) + rng.standard_t(4, (40, 3))
        self.assert_rows_give(lambda y, a: stats.t.logpdf(y - a, 4), y,
                              {"centred": self.CENTRED + "observe y ~ StudentT(4, a[g], 1)"})

    def test_so_many_groups_that_the_scale_is_nearly_known(self):
        rng = np.random.default_rng(9)
        y = rng.poisson(np.exp(rng.normal(0, 1, (400, 1))), (400, 3))
        exact = one_grouping(lambda y, a: y * a - np.exp(a) - special.gammaln(y + 1), y,
                             (-0.4, 0.4, 30), (0.7, 1.4, 30))
        rows = "; observe y ~ Poisson(log_rate=a[g])"
        self.assert_spellings_give(exact, {
            "centred": self.START + "a[1..400] ~ Normal(mu, tau)" + rows,
            "not centred": self.START + "z[1..400] ~ Normal(0, 1); a = mu + tau * z" + rows,
            "with no branches": self.START + """a[1..400] ~ Flat()
                factor -sum((a - mu)^2) / (2 * tau^2) - 400 * log(tau)""" + rows,
        }, {"y": y.ravel(), "g": np.repeat(np.arange(1, 401), 3)}, "[mu, tau]", "a")

    def test_nested_groups_with_a_scale_that_may_be_near_zero(self):
        rng, g = np.random.default_rng(10), np.repeat(np.arange(120), 2)
        y = rng.poisson(np.exp(1 + rng.normal(0, 0.8, 120)[g] + rng.normal(0, 0.25, 30)[g // 4]))
        self.assert_agrees_with_nuts("""mu ~ Normal(0, 2); s[1..2] ~ HalfNormal(1)
            a[1..120] ~ Normal(0, 1); b[1..30] ~ Normal(0, 1)
            observe y ~ Poisson(log_rate=mu + s[1] * a[g] + s[2] * b[h])
            query E(concat(mu, s, s[1] * a, s[2] * b)); query P(s[2] < 0.05)""", {"y": y, "g": g + 1, "h": g // 4 + 1})

    def test_correlated_slopes(self):
        rng, g = np.random.default_rng(12), np.repeat(np.arange(60), 8)
        x, u = rng.normal(size=480), rng.multivariate_normal([1, 0], [[0.5, 0.2], [0.2, 0.2]], 60)
        self.assert_agrees_with_nuts("""m[1..2] ~ Normal(0, 2); s[1..2] ~ HalfNormal(1); R ~ LKJ(2, 2)
            u[1..60] ~ MvNormal(m, diag(s) @ R @ diag(s))
            observe y ~ Poisson(exp(u[g, 1] + u[g, 2] * x))
            query E(concat(m, s, R[1, 2], u[1]))""",
                                     {"y": rng.poisson(np.exp(u[g, 0] + u[g, 1] * x)), "x": x, "g": g + 1})

    def test_predictions_and_stored_draws(self):
        rng, x = np.random.default_rng(8), np.linspace(-1, 1, 80)
        data = {"y": rng.poisson(np.exp(1 + x + np.tile(rng.normal(0, 0.5, 40), 2))),
                "x": x, "g": np.arange(80) % 40 + 1}
        script = self.CENTRED + """b ~ Normal(0, 1); observe y ~ Poisson(exp(a[g] + b * x))
            query E(predict(y, x=[0, 1], g=[1, 2]))"""
        self.assert_agrees_with_nuts(script, data)
        self.answers(script, data, "--draws-csv", "draws")
        files = sorted((self.folder / "draws").glob("*.csv"))
        header = next(line for line in files[0].read_text().splitlines() if not line.startswith("#"))
        self.assertEqual(len(files), 8)
        self.assertLessEqual({"lp__", "energy__", "tau", "a.40"}, set(header.split(",")))

    def test_an_autoregression_of_counts_and_its_forecast(self):
        rng = np.random.default_rng(7)
        # The forecast has a mean only if the prior of tau falls faster than exp(-tau^2 / 2).
        y = rng.poisson(np.exp(1.5 + np.sin(np.arange(30) / 3) + rng.normal(0, 0.2, 30)))
        self.assert_agrees_with_nuts("""mu ~ StudentT(5, 1, 1); rho ~ Beta(4, 3); tau ~ HalfNormal(0.5)
            x[1] ~ Normal(mu, 1); for t in 2..len(y) { x[t] ~ Normal(mu + rho * (x[t - 1] - mu), tau) }
            observe y ~ Poisson(exp(x))
            query E(concat(mu, rho, tau, x)); query E(next(y)); query loo().elpd""", {"y": y})


class Choice(LatentTest):
    def test_exact_methods_keep_what_they_can_do(self):
        script = "s[1..2] ~ HalfNormal(1); a[1..30] ~ Normal(0, s[1]); observe y ~ Normal(a[g], s[2]); query E(s)"
        self.assertEqual(self.answers(script, crossed(120, 30, 2)[0])[0]["method"], "quadrature")

    def test_a_link_that_folds_is_left_to_other_methods(self):
        script = "tau ~ HalfNormal(1); a[1..20] ~ Normal(0, tau); observe y ~ Poisson(1 + a^2); query E(tau)"
        self.assertNotEqual(self.answers(script, {"y": [1, 2] * 10})[0]["method"], "latent")

    def test_the_number_of_draws_is_kept_to(self):
        script = "tau ~ HalfNormal(1); a[1..20] ~ Normal(0, tau); observe y ~ Poisson(exp(a)); query E(tau)"
        answer = self.answers(script, {"y": [0, 4] * 10}, "--draws", "200")[0]
        self.assertEqual((answer["method"], answer["diagnostics"]["draws"], answer["reliable"]), ("latent", 200, False))
