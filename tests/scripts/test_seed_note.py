from support import ProgramTest

SCRIPT = """
model fit(y) { mu ~ Cauchy(0, 1); observe y ~ Normal(mu, 1) }
query mean([P(fit(Normal(0.5, 1).sample(10)).mu > 0) > 0.95 for i in 1..5])
fake = Normal(0, 1).sample(5)
query mean(fake)
m ~ Normal(0, 1)
observe fake ~ Normal(m, 1)
query E(m)
query log_evidence()
other ~ Normal(0, 1)
query E(other)
query {sample: 3}.sample
"""


class SeedNote(ProgramTest):
    def test_only_what_rests_on_a_sample_is_marked(self):
        marks = [query.get("depends_on_seed", False) for query in self.report(SCRIPT)["queries"]]
        self.assertEqual(marks, [True, True, True, True, False, False])
        text = self.bmod("run", self.write("script.bmod", SCRIPT)).stdout
        self.assertEqual(text.count("depends on the seed"), 4)

    def test_a_number_made_from_draws_is_marked(self):
        query, = self.report("x ~ Normal(0, 1)\nquery mean(draws(x, 100))")["queries"]
        self.assertTrue(query["depends_on_seed"])
