"""Tables of answers: their rows and digits, and the files that they are written to."""

import json

from support import COIN, ProgramTest

NORMALS = "a ~ Normal(1, 2); b[1..2] ~ Normal(-3, 1)\n"


class Tables(ProgramTest):
    def written(self, script, name):
        self.values(f'{script}, to="{name}"')
        return (self.folder / name).read_text()

    def error(self, script):
        return self.report(script)["errors"][0]["message"]

    def test_summary_takes_several_expressions_and_still_a_level(self):
        several, by_place, by_name = self.values(
            NORMALS + 'query summary(a, b, 2 * a); query summary(a, 0.5, "prior"); query summary(a, level=0.5)')
        self.assertEqual(several["name"], ["a", "b[1]", "b[2]", "2 * a"])
        self.assertEqual(several["mean"], [1, -3, -3, 2])
        self.assertEqual(by_place, by_name)
        self.assertAlmostEqual(by_place["high"][0], 1 + 2 * 0.6744897501960817)
        self.assertIn("level", self.error(NORMALS + "query summary(a, b, 0.9)"))

    def test_models_stand_side_by_side(self):
        table, = self.values("model u { a ~ Normal(1, 1); b ~ Normal(2, 1) }\n"
                             "model v { b ~ Normal(3, 1); c ~ Normal(4, 1) }\nquery summary(u, v)")
        self.assertEqual((table["name"], table["u_mean"], table["v_mean"]),
                         (["a", "b", "c"], [1, 2, None], [None, 3, 4]))

    def test_sensitivity_names_its_rows(self):
        one, listed, several = self.values(
            COIN + "query sensitivity(p); query sensitivity([p, 1 - p]); query sensitivity(p, 1 - p)")
        self.assertEqual(list(one), ["prior", "likelihood"])
        self.assertEqual(listed["name"], ["p", "1 - p"])
        self.assertEqual(listed, several)

    def test_digits_change_what_is_shown_but_not_the_answer(self):
        script = COIN + "query m = E(p), digits=2; query m, digits=9; query [1234.56, 0.000012345, 7], digits=3"
        self.assertEqual(self.bmod("-e", script).stdout.replace("  (conjugate)", "").splitlines(),
                         ["m = 0.67", "m = 0.666666667", "[1234.56, 0.000012345, 7] = [1235, 1.23e-05, 7]"])
        self.assertEqual(self.values(script)[0], 8 / 12)
        self.assertEqual(self.written("query [2 / 3], digits=2", "t.csv"), "value\n0.67\n")
        self.assertIn("significant", self.error("query 1, digits=0"))

    def test_digits_never_outrun_the_error(self):
        shown = self.bmod("-e", COIN + 'set method = "mcmc"; query E(p), digits=12').stdout
        self.assertRegex(shown, r"= 0\.6\d\d? ± ")

    def test_texts_stay_text_in_markdown_and_latex(self):
        table = r'query {n_1: ["[a|b](c)", "<i>*50%* & $\x"], v: [-1.5, missing], w: [2e-9, 3]}'
        self.assertEqual(self.written(table, "t.md").splitlines(), [
            "| n_1 | v | w |", "| :--- | ---: | ---: |", r"| \[a\|b\](c) | -1.5 | 2e-09 |",
            r"| &lt;i&gt;\*50%\* &amp; \$\\x |  | 3 |"])
        self.assertEqual(self.written(table, "t.tex").splitlines(), [
            r"\begin{tabular}{lrr}", r"\hline", r"n\_1 & v & w \\", r"\hline",
            r"{}[a\textbar{}b](c) & $-1.5$ & $2 \times 10^{-9}$ \\",
            r"\textless{}i\textgreater{}*50\%* \& \$\textbackslash{}x &  & 3 \\", r"\hline", r"\end{tabular}"])


class BatchFiles(ProgramTest):
    def batch(self, path, *arguments):
        done = self.bmod("batch", self.write("fit.bmod", f'data y; query [sum(y)], to="{path}"'), *arguments)
        return [error["message"] for line in done.stdout.splitlines() for error in json.loads(line)["errors"]]

    def contents(self, pattern):
        return {path.name: path.read_text().split()[1] for path in self.folder.glob(pattern)}

    def test_each_group_writes_a_file_of_its_own_in_the_folder_given(self):
        self.write("d.csv", "g,y\nnorth,1\n../up,2\nnorth,3\n")
        (self.folder / "out").mkdir()
        self.assertEqual(self.batch("out/{dataset}.csv", "--data", "d.csv", "--by", "g"), [])
        self.assertEqual(self.contents("out/*"), {"north.csv": "4", "%2E.%2Fup.csv": "2"})

    def test_files_of_one_name_are_told_apart(self):
        self.write("a.csv", "y\n1\n")
        self.write("a.json", '{"y": [2]}')
        self.assertEqual(self.batch("sum-{dataset}.csv", "a.csv", "a.json"), [])
        self.assertEqual(self.contents("sum-*"), {"sum-a-1.csv": "1", "sum-a-2.csv": "2"})
        self.bmod("run", "fit.bmod", "--data", "a.csv")
        self.assertEqual(self.contents("sum-a.csv"), {"sum-a.csv": "1"})

    def test_no_data_set_is_replaced_and_no_file_is_shared(self):
        files = [self.write("a.csv", "y\n1\n"), self.write("a2.csv", "y\n2\n")]
        self.assertIn("this batch needs it", self.batch("{dataset}2.csv", *files)[0])
        self.assertEqual(self.contents("a2.csv"), {"a2.csv": "2"})
        self.assertIn("same file", self.batch("all.csv", *files)[0])
