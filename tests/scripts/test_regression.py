"""What `regression` says of bad input, and the script that `explain` gives for it."""

import json
import shutil

from support import ROOT, ProgramTest

READ = 'data fields = read("fields.csv")\n'


class RegressionTest(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copy(ROOT / "tests/cases/regression/fields.csv", self.folder)

    def check_script(self, above, call, question):
        script, answer = self.values(f"{above}m = regression({call})\nexplain m\nquery {question}\n")
        self.assertEqual(self.values(f"{script}\nquery {question}\n"), [answer], script)

    def test_the_explained_script_gives_the_same_answers(self):
        above = READ + "fn half(v) = v / 2\nmiddle = 5\nfew = fields[1..60]\n"
        self.check_script(above, '"y ~ half(x) * wet + I(t > middle) + s(t, k=4) + (1 | farm)", few, weights=few.hours,'
                          ' priors={sigma: 1, sd: 0.5, "s(t)": 1, wetTRUE: Normal(0, 1)}',
                          'E(predict(m.mean, d={x: 1, wet: true, t: [2, 7], farm: "new"}))')

    def test_names_and_labels_stay_text(self):
        labels = ['a"}); query 1 #', "b\\", "{0}\nc"]
        table = {"y": [1, 2, 4, 3, 5, 9, 2], 'g "x"; #': labels + labels + labels[:1], "a.b": labels[::-1] * 2 + ["d"]}
        self.write("odd.json", json.dumps(table))
        above = 'data odd = read("odd.json")\n'
        call = r'"y ~ `g \"x\"; #` + (1 | a.b)", odd, priors={sigma: 1, sd: 1}'
        self.check_script(above, call, "E(m.b)")
        names, = self.values(f"{above}query indices(regression({call}).b)")
        self.assertEqual(names, ["(Intercept)"] + ['`g "x"; #`' + label for label in labels[1:]])

    def test_the_scripts_own_names_do_not_reach_the_model(self):
        question = 'query E(regression("y ~ x", fields, priors={sigma: 2}).b)'
        own = "data sigma = 9, z = 1\nfn whitening(x) = 0\n"
        self.assertEqual(self.values(READ + own + question), self.values(READ + question))

    def test_errors_name_the_cause_and_point_at_it(self):
        for call, words, place in [
            ('"y ~ x + sooil", fields', "`soil`", "sooil"),
            ('"y ~ sqr(x)", fields', "`sqr`", "sqr"),
            ('"y ~ x", fields, priors={x: [1, 2]}', "must be a number", "regression"),
            ('"y ~ x + ", fields', "needs a term", '", fields'),
            ('"y ~ (x | farm", fields', "needs `)`", '", fields'),
            ('"y ~ x t", fields', "another operator", "t\""),
            ('"y ~ x:s(t)", fields', "only be added", "s(t)"),
            ('"y | trials(n) ~ x", fields', "trials=", "y |"),
            ('"y ~ log(x - 5)", fields', "nan in row 4", "log("),
            ('"y ~ x", with(fields, x=if fields.x > 6 then missing else 1)', "drop_missing", "x\""),
            ('"y ~ x + t + I(x - 2 * t)", fields', "`I(x - 2 * t)` is determined", "regression"),
            ('"y ~ x", fields, family="poison"', '"poisson"', '"poison'),
            ('"y ~ x", fields, link="logit"', '"identity"', '"logit'),
            ('"y ~ x", fields, trials=3', "no meaning", "3"),
            ('"y ~ x", fields, priors={sigam: 1}', "`sigma`", "{sigam"),
            ('"y ~ soil", fields, base={soil: "peat"}', "no level", 'soil"'),
            ('"grade ~ x", fields, family="ordinal"', "levels=", "grade"),
        ]:
            with self.subTest(call):
                line = f"m = regression({call})"
                error, = self.report(READ + line)["errors"]
                self.assertIn(words, error["message"] + (error.get("hint") or ""))
                self.assertEqual((error["line"], line[error["column"] - 1:][:len(place)]), (2, place))
