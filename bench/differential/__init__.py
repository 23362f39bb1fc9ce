"""A differential test of inference: random small models, by every method, against brute-force integration.

An answer that is not flagged is wrong if it misses the reference by more than its error, where that is a bound, or by
more than four standard errors. Three times the reference's own error and a millionth of the question's scale are
allowed besides. A finite value for a moment that does not exist is wrong too.
"""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Iterator, Optional, Sequence

import numpy as np

from measure import BMOD, print_heading, print_row

from .models import generate
from .questions import Question, ask
from .reference import Untrusted

METHODS = ("auto", "conjugate", "enumeration", "quadrature", "simulation", "importance", "mcmc", "smc", "laplace")
STANDARD_ERRORS = 4
TIME_LIMIT_S = 2


@dataclass
class Case:
    seed: int
    script: str
    questions: list[Question]  # none, if the reference could not do the model


@dataclass
class Outcome:
    case: Case
    method: str
    question: Question
    verdict: str  # right, flagged, out of time or wrong; or "no moment", where bmod rightly gives none
    answer: Any
    errors_off: Optional[float] = None  # of a sampled answer

    def __str__(self) -> str:
        return (f"# seed {self.case.seed}, --method {self.method}: {self.verdict}\n{self.case.script}\n"
                f"query {self.question.text}  # {self.question.value}, but {self.answer}\n")


def make_case(seed: int, is_thorough: bool = False) -> Case:
    with np.errstate(all="ignore"):
        model = generate(seed)
        try:
            return Case(seed, model.script(), ask(model, is_thorough))
        except Untrusted:
            return Case(seed, model.script(), [])


def judge(question: Question, answer: dict[str, Any]) -> tuple[str, Optional[float]]:
    value, error = (np.ravel(np.array(answer[key], float)) for key in ("value", "error"))
    truth = np.asarray(question.value)
    if np.isinf(truth).any():
        return "wrong" if answer["reliable"] and np.isfinite(value).all() else "no moment", None
    if not answer["reliable"]:
        return "flagged", None
    slack = 3 * question.error + 1e-6 * question.scale + 1e-12 * np.abs(truth)
    off = float(np.max(np.maximum(np.abs(value - truth) - slack, 0) / (error + 1e-300)))
    if answer["method"] in ("simulation", "importance", "mcmc", "smc", "laplace"):
        return "right" if off <= STANDARD_ERRORS else "wrong", off
    return "right" if off <= 1 else "wrong", None


def run(case: Case, method: str, time_limit_s: float = TIME_LIMIT_S) -> Iterator[Outcome]:
    """An error in place of an answer counts as a flag, unless it says that the forced method does not apply."""
    left = [question for question in case.questions
            if question.value is not None and (method == "auto" or question.kind not in ("map", "mle"))]
    while left:
        script = "\n".join([case.script, *(f"query {question.text}" for question in left)])
        flags = ["--method", method, "--seed", str(case.seed), "--time-limit", str(time_limit_s), "--threads", "1"]
        done = subprocess.run([BMOD, "run", "-", "--json", *flags], input=script, capture_output=True, text=True,
                              timeout=600)
        if done.returncode not in (0, 1, 3):
            yield Outcome(case, method, left[0], "wrong", f"status {done.returncode}")
            return
        report, is_late = json.loads(done.stdout), False
        for answer in report["queries"]:
            question = left.pop(0)
            with np.errstate(all="ignore"):
                verdict, off = judge(question, answer)
            said = [warning["message"] for warning in report["warnings"] if warning["line"] == answer["line"]]
            is_late = is_late or any("time_limit" in message for message in said)  # later questions share the fit
            yield Outcome(case, method, question, "out of time" if is_late and verdict == "flagged" else verdict,
                          [answer["value"], answer["error"], answer["method"], *said], off)
        if left:
            message = report["errors"][0]["message"]
            if method != "auto" and "cannot apply" in message:
                return
            yield Outcome(case, method, left.pop(0), "out of time" if "time_limit" in message else "flagged", message)


def run_methods(case: Case, time_limit_s: float = TIME_LIMIT_S) -> list[Outcome]:
    """Quadrature is not forced where it was chosen, since that would be the same run."""
    outcomes: list[Outcome] = []
    for method in METHODS:
        if method != "quadrature" or not outcomes or "quadrature" not in outcomes[0].answer:
            outcomes += run(case, method, time_limit_s)
    return outcomes


def run_and_confirm(case: Case) -> list[Outcome]:
    """Both grids can err alike, so after a wrong answer finer references have the last word."""
    outcomes = run_methods(case)
    if all(outcome.verdict != "wrong" for outcome in outcomes):
        return outcomes
    finer = make_case(case.seed, is_thorough=True)
    return run_methods(finer) if finer.questions else outcomes


def print_shares(title: str, groups: dict[str, list[Outcome]]) -> None:
    print_heading(title, "answers", "right", "flagged", "out of time", "wrong", "sampled",
                  "of those, within two errors")
    for name, outcomes in groups.items():
        counts = Counter(outcome.verdict for outcome in outcomes)
        counts["right"] += counts["no moment"]
        offs = np.array([outcome.errors_off for outcome in outcomes if outcome.errors_off is not None])
        shares = (f"{counts[verdict] / len(outcomes):.2%}" for verdict in ("right", "flagged", "out of time", "wrong"))
        print_row(name, len(outcomes), *shares, len(offs), f"{np.mean(offs <= 2):.1%}" if len(offs) else "–")
    print()


def print_report(cases: Sequence[Case], outcomes: Sequence[Outcome]) -> None:
    questions = [question for case in cases for question in case.questions]
    by_method, by_kind = defaultdict(list), defaultdict(list)
    for outcome in outcomes:
        by_method[outcome.method].append(outcome)
        if outcome.method == "auto":
            by_kind[outcome.question.kind].append(outcome)
    print(f"Of {len(cases)} models the reference could not vouch for {sum(not case.questions for case in cases)}, nor "
          f"for {sum(q.value is None for q in questions)} of the {len(questions)} questions about the others.\n")
    print_shares("method", {method: by_method[method] for method in METHODS if method in by_method})
    print_shares("question, by auto", dict(sorted(by_kind.items())))
    for verdict in ("flagged", "out of time", "wrong"):
        seeds = {outcome.case.seed for outcome in by_method["auto"] if outcome.verdict == verdict}
        print(f"By auto, {len(seeds)} models have an answer that is {verdict}.")
    print("Honest errors allow no wrong answer where they are bounds; of sampled answers they allow 0.006%, and put "
          "95.4% within two errors.")


def main(models: int = 5000) -> None:
    """Each wrong answer goes to standard error, as a script."""
    cases = [make_case(seed) for seed in range(models)]
    outcomes = [outcome for case in cases for outcome in run_and_confirm(case)]
    print(*(outcome for outcome in outcomes if outcome.verdict == "wrong"), sep="\n", file=sys.stderr)
    print_report(cases, outcomes)
