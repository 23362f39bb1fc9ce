"""However a model is spelt or its names are chosen, its answers and predictions are those of the Normal equations."""

import os
import random

import numpy as np

from programs import FORMS, Program
from support import ProgramTest

SEEDS = range(int(os.environ.get("FIRST_SEED", 0)), int(os.environ.get("LAST_SEED", 30)))
# Built-in names that the programs do not call are free, as are the words that only open a statement.
AWKWARD_NAMES = ["Gamma", "Beta", "MvNormal", "HMM", "P", "median", "softmax", "θ", "λ_0", "pi", "next", "counts", "k2"]


class GeneratedPrograms(ProgramTest):
    def check(self, program, form, expected, **options):
        script = program.script(form, expected, **options)
        report = self.report(script)
        self.assertEqual(report["errors"], [], script)
        self.assertEqual(len(report["queries"]), len(expected))
        for query, wanted in zip(report["queries"], expected.values()):
            np.testing.assert_allclose(query["value"], wanted, rtol=1e-7, atol=1e-8,
                                       err_msg=f"{script}\n{query['name']}")

    def test_every_spelling_gives_the_same_fit(self):
        for seed in SEEDS:
            program = Program(seed, are_independent=seed % 2 == 0)
            for form in FORMS:
                with self.subTest(seed=seed, form=form):
                    self.check(program, form,
                               {"E($b)": program.coefficients()[:2], "E($mu)": program.means(program.fitted)})

    def test_any_selection_of_rows_gives_their_fitted_values(self):
        for seed in SEEDS:
            program = Program(seed + 1000)
            count, fitted = len(program.fitted["y"]), program.means(program.fitted)
            for form in FORMS[:-1]:
                expected = {}
                for order in (program.random.sample(range(count), count),
                              program.random.choices(range(count), k=count + 2), [1]):
                    rows = {name: values[order] for name, values in program.fitted.items()}
                    expected[program.prediction("%y" if len(order) == count else "$mu", form, rows)] = fitted[order]
                with self.subTest(seed=seed, form=form):
                    self.check(program, form, expected)

    def test_new_rows_keep_the_constants_of_the_fit_and_move_their_sums(self):
        for seed in SEEDS:
            program = Program(seed + 2000, are_independent=seed % 3 == 0)
            for form in FORMS[:-1]:
                rows = program.rows(program.random.choice([4, len(program.fitted["y"]), 36]))
                with self.subTest(seed=seed, form=form):
                    self.check(program, form, {program.prediction("%y", form, rows): program.means(rows),
                                               program.prediction("sum($mu)", form, rows): program.means(rows).sum()})

    def test_renaming_changes_nothing(self):
        for seed in SEEDS:
            program = Program(seed + 3000, are_independent=seed % 2 == 0)
            form, rows = FORMS[seed % (len(FORMS) - 1)], program.rows(4)
            pool = AWKWARD_NAMES + [f"name{k}" for k in range(30)]
            random.Random(seed).shuffle(pool)
            names = {}
            with self.subTest(seed=seed, form=form):
                self.check(program, form, {program.prediction("%y", form, rows): program.means(rows)},
                           rename=lambda name: names.setdefault(name, pool[len(names)]))
