"""Worked solutions: their arithmetic holds, they reach the answer, and they say what a teacher would."""

import math
import re
import xml.etree.ElementTree as xml

from support import ROOT, ProgramTest

COUNTS = "y = [3, 5, 4]; lam ~ Gamma(shape=2, rate=1); observe y ~ Poisson(lam)\n"
TEST = "sick ~ Bernoulli(0.01); positive ~ Bernoulli(if sick then 0.95 else 0.04)\n"
SAMPLE = "y = [1.5, 2.5, 4]; "
GAMMA = SAMPLE + "t ~ Gamma(3, rate=2); observe y ~ "
INVERSE = SAMPLE + "t ~ InverseGamma(4, 3); observe y ~ "
BETA = "t ~ Beta(2, 3); observe y ~ "
EVERY_RULE = [
    "y = [1, 0, 1, 1]; " + BETA + "Bernoulli(t)",
    "y = [1, 0, 1, 1]; " + BETA + "Bernoulli(1 - t)",
    "y = [7, 4]; " + BETA + "Binomial(10, t)",
    "y = [2, 0, 5]; " + BETA + "Geometric(t)",
    "y = [2, 0, 5]; " + BETA + "NegativeBinomial(3, t)",
    "y = [3, 5, 4]; t ~ Gamma(2, scale=2); observe y ~ Poisson(2.5 * t)",
    GAMMA + "Exponential(t)",
    GAMMA + "Gamma(2, rate=t)",
    GAMMA + "InverseGamma(2, t)",
    GAMMA + "Pareto(1, t)",
    GAMMA + "Normal(-1, precision=t)",
    INVERSE + "Laplace(2, t)",
    INVERSE + "Weibull(2, sqrt(t))",
    INVERSE + "Normal(2, var=t)",
    INVERSE + "HalfNormal(sqrt(t))",
    INVERSE + "LogNormal(0.5, sqrt(t))",
    SAMPLE + "t ~ Pareto(2, 3); observe y ~ Uniform(0, t)",
    SAMPLE + "t ~ Normal(-1, 3); observe y ~ Normal(t, 2)",
    "y = [2.5]; t ~ Normal(1, 3); observe y ~ Normal(t, 2)",
    SAMPLE + "v ~ InverseGamma(3, 2); t ~ Normal(1, sqrt(v / 2)); observe y ~ Normal(t, sqrt(v))",
    "y = [7]; t ~ Mixture([0.4, 0.6], [Beta(2, 2), Beta(9, 1)]); observe y ~ Binomial(10, t)",
    "y = [1, 1, 0]; t ~ Choice([0.2, 0.5, 0.9], [0.5, 0.3, 0.2]); observe y ~ Bernoulli(t)",
]
QUESTIONS = ["E(t)", "Var(t)", "SD(t)", "map(t)", "mle(t)", "evidence()", "P(t > 0.6)", "interval(t)", "E(1 - 3 * t)",
             "risk(t, 1)"]


def beta(*values):
    return math.exp(sum(map(math.lgamma, values)) - math.lgamma(sum(values)))


def student_cdf(z, df):
    """By Simpson's rule in the angle, where the density is a power of the cosine."""
    end, steps = math.atan(z / math.sqrt(df)), 2000
    total = sum((1 if k in (0, steps) else 2 + 2 * (k % 2)) * math.cos(end * k / steps) ** (df - 1)
                for k in range(steps + 1))
    return 0.5 + total * end / steps / 3 / beta(0.5, df / 2)


FUNCTIONS = {"exp": math.exp, "log": math.log, "sqrt": math.sqrt, "abs": abs, "max": max, "π": math.pi, "B": beta,
             "Γ": math.gamma, "Φ": lambda z: math.erfc(-z / math.sqrt(2)) / 2, "T": student_cdf,
             "choose": lambda n, k: math.gamma(n + 1) / math.gamma(k + 1) / math.gamma(n - k + 1)}
NUMERIC = re.compile(rf"(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|[-+×/^(), !]|{'|'.join(FUNCTIONS)})+")


def value_of(side):
    if not NUMERIC.fullmatch(side):
        return None
    formula = re.sub(r"(\d+)!", r"Γ(\1 + 1)", side).replace("×", "*").replace("^", "**")
    return eval(formula, {"__builtins__": {}}, FUNCTIONS)


def equalities(solution):
    """Each pair of neighbouring sides that are all numbers."""
    for clause in re.split(r"\n|  +|\.$|\. |,? (?:and|so|with|is|are) |: |, (?=[a-z]+ )|,$| to ", solution, flags=re.M):
        values = [value_of(side.strip()) for side in clause.split(" = ")] if " = " in clause else []
        yield from ((clause, a, b) for a, b in zip(values, values[1:]) if None not in (a, b))


class WorkedSolutions(ProgramTest):
    def solved(self, script):
        solution = self.values(script)[-1]
        self.check_arithmetic(solution)
        return solution

    def check_arithmetic(self, solution):
        found = list(equalities(solution))
        for clause, a, b in found:
            self.assertTrue(math.isclose(a, b, rel_tol=2e-4, abs_tol=0 if 0 < abs(b) < 1e-9 else 2e-6), clause)
        return len(found)

    def assert_says(self, script, *phrases):
        solution = re.sub(" +", " ", self.solved(script))
        for phrase in phrases:
            self.assertIn(phrase, solution)
        return solution

    def test_every_rule_and_question_ends_in_the_answer_by_sound_arithmetic(self):
        for model in EVERY_RULE:
            with self.subTest(model):
                queries = self.report(model + "".join(f"\nexplain {q}\nquery {q}" for q in QUESTIONS))["queries"]
                self.assertEqual(len(queries), 2 * len(QUESTIONS))
                for explained, asked in zip(queries[::2], queries[1::2]):
                    self.assertEqual(explained["answer"], asked["value"])
                    self.assertTrue(explained["value"].splitlines()[-1].startswith(f"  {asked['name']} = "))
                    self.assertNotIn("Not ", explained["value"])
                self.assertGreater(sum(self.check_arithmetic(query["value"]) for query in queries[::2]), 7)

    def test_the_formulas_of_the_families_give_their_numbers(self):
        listed = (ROOT / "stdlib/distributions/table.cpp").read_text()
        examples = re.findall(r'"(\w+\([-\d., =a-z]+\))",\s+call<', listed)
        self.assertGreater(len(examples), 25)
        checked = 0
        for example in examples:
            if example.startswith("LKJ"):
                continue
            asked = ["E(x)", "Var(x)", "posterior(x).mode", "P(x == 1)", "P(x > 2.5)", "P(0.3 < x <= 3)"]
            solutions = self.values(f"x ~ {example}" + "".join(f"\nexplain {question}" for question in asked))
            checked += sum(map(self.check_arithmetic, solutions))
        self.assertGreater(checked, 100)

    def test_a_mean_is_derived_from_prior_times_likelihood(self):
        self.assert_says(COUNTS + "explain E(lam)", "lam^(2 - 1) exp(-lam) × lam^12 exp(-3 lam)", "shape = 2 + 12 = 14",
                         "mean = shape / rate = 14 / 4 = 3.5")
        self.assert_says(COUNTS + "explain mle(lam)", "lam = 12 / 3 = 4")
        self.assert_says(COUNTS + "explain map(lam)", "(14 - 1) / 4 = 3.25")
        self.assert_says(COUNTS + "explain E(lam) / Var(lam)", "`3.5 / 0.875`")

    def test_a_predictive_distribution_is_named(self):
        self.assert_says(COUNTS + "explain P(next(y) == 0)", "NegativeBinomial(r=14, p=0.8)", f"= {0.8 ** 14:.6g}")
        self.assert_says(EVERY_RULE[2] + "\nexplain P(next(y) >= 9)", "BetaBinomial(n=10, alpha=13, beta=12)")
        solution = self.assert_says(EVERY_RULE[19] + "\nexplain P(next(y) > 3)", "StudentT(df=9, loc=2,",
                                    "worth 2 of the observations")
        self.assertNotIn("W", solution.replace("With", ""))

    def test_a_bayes_factor_shows_both_evidences(self):
        self.assert_says("model a { observe 7 ~ Binomial(10, 0.5) }\n"
                         "model b { p ~ Beta(1, 1); observe 7 ~ Binomial(10, p) }\nexplain bayes_factor(a, b)",
                         "p(data | a) = 0.117188", "p(data | b) = 1/11", "= 1.28906")

    def test_a_medical_test_shows_its_rates_however_it_is_spelt(self):
        for asked in (TEST + "explain P(sick | positive)", TEST + "observe positive; explain P(sick)",
                      TEST + "observe positive == 1; explain sick",
                      "sick ~ Bernoulli(0.01); observe 1 ~ Bernoulli(0.04 + 0.91 * sick); explain P(sick)"):
            self.assert_says(asked, "0.99 0.04 0.0396", "0.01 0.95 0.0095", "0.99 × 0.04 + 0.01 × 0.95 = 0.0491")
        self.assert_says(TEST + "explain P(positive)", "0.04 × 0.99 + 0.95 × 0.01 = 0.0491")
        self.assert_says(TEST + "again ~ Bernoulli(if sick then 0.95 else 0.04); explain P(sick | positive and again)",
                         "0.95 × 0.95 = 0.9025")

    def test_monty_hall_is_in_fractions(self):
        self.assert_says("car ~ DiscreteUniform(1, 3); opened ~ Categorical(weights=[0, car != 2, car != 3])\n"
                         "observe opened == 3; explain P(car == 2)",
                         "1 1/3 0.5 1/6 1/3", "2 1/3 1 1/3 2/3", "3 1/3 0 0 0", "(1/3) / 0.5 = 2/3")

    def test_a_dirichlet_keeps_its_labels(self):
        self.assert_says('p ~ Dirichlet({tea: 1, coffee: 2}); observe ["tea", "tea", "coffee"] ~ Categorical(p)\n'
                         "explain p", "tea 1 2 3", "coffee 2 1 3", "{tea: 3, coffee: 3}")

    def test_reasons_come_last_and_only_without_a_closed_form(self):
        lines = self.solved(COUNTS.replace("Poisson(lam)", "Poisson(lam + 1)") + "explain E(lam)").splitlines()
        self.assertTrue(lines[-2].startswith("  E(lam) = ") and lines[-1].startswith("Not conjugate"), lines)

    def test_explaining_changes_no_answer(self):
        script = COUNTS + TEST + 'query P(sick | positive); query mle(lam); set method = "mcmc"; query E(lam^2)'
        self.assertEqual(self.report(script), self.report(script, "--report", "page.html"))


class Report(ProgramTest):
    def page(self, script):
        self.values(script, "--report", "page.html")
        text = (self.folder / "page.html").read_text()
        return xml.fromstring(text[text.index("<body>"):text.index("</html>")].replace("<wbr>", ""))

    def test_comments_are_prose_and_answers_follow_their_statements(self):
        page = self.page("## A <b>title\n# One\n# paragraph.\n#\n# - an item\nx = [1,\n# inside\n2]  # beside\n"
                         "query x\n# The end.\n")
        self.assertEqual([(part.tag, "".join(part.itertext()).split()) for part in page][2:], [
            ("h2", ["A", "<b>title"]), ("p", ["One", "paragraph."]), ("ul", ["an", "item"]),
            ("ol", "x = [1, # inside 2] # beside query x".split()), ("div", "x = [1, 2]".split()),
            ("p", ["The", "end."])])

    def test_a_used_file_is_included(self):
        self.write("lib.bmod", "# Shared.\nfn twice(x) = 2 * x\n")
        used, = self.page('use "lib.bmod"\nquery twice(2)').findall("details")
        self.assertIn("fn twice(x) = 2 * x", "".join(used.itertext()))

    def test_a_fit_is_derived_once_and_folded(self):
        page = self.page(COUNTS + "query E(lam); query Var(lam); query P(lam > 3); query map(lam)")
        self.assertEqual(len(page.findall(".//div[@class='derivation']")), 1)
        self.assertEqual([fold.get("open") for fold in page.iter("details")], [None] * 4)
        self.assertIn(["14", "4"], [["".join(side.itertext()) for side in bar] for bar in page.iter("mfrac")])

    def test_labels_stay_text_in_formulas_and_tables(self):
        label = "<i>$x^2$ | \\\" `"
        page = self.page(f'p ~ Dirichlet({{"{label}": 1, b: 2}}); c ~ Categorical(p); observe "b" ~ Categorical(p)\n'
                         f'explain P(c == "{label}")')
        self.assertEqual(list(page.iter("i")), [])
        self.assertIn('<i>$x^2$ | " `', [cell.text for cell in page.iter("td")])

    def test_the_homework_sheet_makes_a_sound_page(self):
        page = self.page((ROOT / "examples/homework.bmod").read_text())
        self.assertEqual(len(page.findall("h2")), 6)
        for bar in [*page.iter("mfrac"), *page.iter("msup")]:
            self.assertEqual([bool("".join(side.itertext())) for side in bar], [True, True])
