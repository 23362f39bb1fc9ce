"""The editors' grammar. Its patterns keep to what Python's `re` and Oniguruma share."""

import json
import re
import unittest

from support import ROOT, ProgramTest

EXTENSION = ROOT / "editors/vscode"
RULES = json.loads((EXTENSION / "bmod.tmLanguage.json").read_text())["patterns"]


def highlighted(line):
    """As in TextMate, the earliest match wins, and of those the first rule. Gives "text:kind" for each."""
    tokens, position = [], 0
    while found := [(match, rule) for rule in RULES if (match := re.compile(rule["match"]).search(line, position))]:
        match, rule = min(found, key=lambda pair: pair[0].start())
        for group, scope in rule.get("captures", {"0": rule}).items():
            tokens.append(f"{match[int(group)]}:{scope['name'].split('.')[-2]}")
        position = match.end()
    return " ".join(tokens)


class Grammar(ProgramTest):
    def test_the_word_lists_are_the_programs(self):
        patterns = {rule["name"].split(".")[-2]: rule["match"] for rule in RULES if "name" in rule}
        for topic, kind in [("distributions", "distribution"), ("questions", "question"), ("functions", "builtin")]:
            with self.subTest(topic):
                names = re.sub(r"(?m)^\S[^:]*:", "", self.bmod("help", topic).stdout).split()
                self.assertEqual(set(re.search(r"\(([\w|]+)\)", patterns[kind])[1].split("|")), set(names))

    def test_samples(self):
        samples = {
            "observe y ~ Normal(θ1, .5) # query": "observe:other ~:operator Normal:distribution .5:numeric "
                                                  "# query:number-sign",
            "query P(a | not b)": "query:other P:question |:operator not:word",
            "1..1_000 2.5e-3 x2": "1:numeric ..:range 1_000:numeric 2.5e-3:numeric",
            r'"a \" # b" true': r'"a \" # b":double true:language',
            "mean = mean(d.mean(x))": "=:operator mean:builtin .mean:property",
            "data n; plot p": "data:other plot:other",
            "data = plot; plot[1] ~ f({factor: g})": "=:operator 1:numeric ~:operator",
            "fn f(x) { var y; return y }": "fn:type f:function var:other return:control",
        }
        for line, expected in samples.items():
            self.assertEqual(highlighted(line), expected)

    def test_the_extension_names_its_files(self):
        package = json.loads((EXTENSION / "package.json").read_text())
        (language,), (grammar,) = package["contributes"]["languages"], package["contributes"]["grammars"]
        configuration = json.loads((EXTENSION / language["configuration"]).read_text())
        self.assertEqual(configuration["comments"]["lineComment"], "#")
        self.assertEqual(json.loads((EXTENSION / grammar["path"]).read_text())["scopeName"], grammar["scopeName"])


if __name__ == "__main__":
    unittest.main()
