"""Runs the examples and the scripts in the manual, and checks the output that the manual shows.

    BMOD=build/bmod python3 tests/scripts/test_docs.py             # check
    BMOD=build/bmod python3 tests/scripts/test_docs.py --update    # rewrite the output blocks that differ

A fenced block marked `bmod` is a script. More words may follow: `continued` (it goes on from the script before it on
the page), `error` (it must exit with status 1) and `unreliable` (status 3). An `output` block directly below a script
shows what that part prints. Scripts run in a temporary copy of examples/.
"""

import contextlib
import dataclasses
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STATUS_OF_MARK = {"error": 1, "unreliable": 3}

SCRIPT = re.compile(
    r"^```bmod(?P<marks>[^\n]*)\n(?P<source>.*?)^```$(?:\s*^```output\n(?P<shown>.*?)^```$)?", re.M | re.S)
SAMPLED = re.compile(r"  \((simulation|importance|mcmc|smc|laplace)\b[^()]*?(, UNRELIABLE)?\)$")
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
ESTIMATE = re.compile(rf"({NUMBER})(?: ± ({NUMBER}))?")

# Two estimates agree within this many standard errors of their difference.
ERRORS_ALLOWED = 4
# An sd or a quantile is printed without its error, which may be this many times that of the mean on its line.
TAIL_ERROR_RATIO = 4


@dataclasses.dataclass
class Block:
    """A script on a page, with what it printed."""

    line: int
    expected_status: int
    status: int
    printed: str
    shown: str | None
    shown_span: tuple[int, int]


def pages():
    return sorted(ROOT.glob("README.md")) + sorted(ROOT.glob("docs/*.md"))


@contextlib.contextmanager
def copy_of_examples():
    with tempfile.TemporaryDirectory() as temporary:
        yield Path(shutil.copytree(ROOT / "examples", Path(temporary) / "examples"))


def run(script):
    binary = shutil.which(os.environ.get("BMOD", ""))
    if not binary:
        raise RuntimeError("set BMOD to the path of the bmod program")
    return subprocess.run(
        [os.path.abspath(binary), "run", script.name], cwd=script.parent,
        stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=300)


def run_blocks(text):
    """Yields each script of a page. One that is meant to fail is left out of those that continue after it."""
    source_above = out_above = err_above = ""
    with copy_of_examples() as folder:
        script = folder / "model.bmod"
        for match in SCRIPT.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            marks = set(match["marks"].split())
            if unknown := marks - {"continued", *STATUS_OF_MARK}:
                raise ValueError(f"line {line}: unknown marks {sorted(unknown)}")
            if "continued" not in marks:
                source_above = out_above = err_above = ""
            source = source_above + match["source"]
            script.write_text(source, encoding="utf-8")
            result = run(script)
            printed = result.stdout.removeprefix(out_above) + result.stderr.removeprefix(err_above)
            expected_status = max(STATUS_OF_MARK.get(mark, 0) for mark in marks | {""})
            yield Block(line, expected_status, result.returncode, printed, match["shown"], match.span("shown"))
            if expected_status == 0:
                source_above, out_above, err_above = source, result.stdout, result.stderr


def rounding_of(number):
    digits, _, exponent = number.partition("e")
    return 0.5 * 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))


def estimates_in(line):
    """Each number on a line, as (value, standard error, rounding error)."""
    found = ESTIMATE.findall(line)
    unprinted = TAIL_ERROR_RATIO * max((float(error) for _, error in found if error), default=0)
    return [(float(value), float(error or unprinted), rounding_of(value)) for value, error in found]


def sampled_lines_agree(shown, printed):
    # The method and the verdict must be the same; the sample sizes need not be.
    shown, printed = (SAMPLED.sub(r" \1\2", line) for line in (shown, printed))
    if ESTIMATE.sub("#", shown).split() != ESTIMATE.sub("#", printed).split():
        return False
    return all(
        abs(a - b) <= ERRORS_ALLOWED * math.hypot(a_error, b_error) + a_rounding + b_rounding
        for (a, a_error, a_rounding), (b, b_error, b_rounding) in zip(estimates_in(shown), estimates_in(printed)))


def outputs_agree(shown, printed):
    """Exact answers must match to the letter. Sampled ones differ between processors, within their errors."""
    shown_lines, printed_lines = shown.splitlines(), printed.splitlines()
    sampled = False
    for a, b in zip(shown_lines, printed_lines):
        if not a.startswith(" "):
            sampled = bool(SAMPLED.search(a))
        if not (sampled_lines_agree(a, b) if sampled else a.rstrip() == b.rstrip()):
            return False
    return len(shown_lines) == len(printed_lines)


def update(page):
    """Rewrites the output blocks that disagree, and tells whether every script ended as marked."""
    text = page.read_text(encoding="utf-8")
    all_ran = True
    for block in reversed(list(run_blocks(text))):
        if block.status != block.expected_status:
            print(f"{page}:{block.line}: exit status {block.status}\n{block.printed}", file=sys.stderr)
            all_ran = False
        elif block.shown is not None and not outputs_agree(block.shown, block.printed):
            start, end = block.shown_span
            text = text[:start] + block.printed + text[end:]
    page.write_text(text, encoding="utf-8")
    return all_ran


class Manual(unittest.TestCase):
    maxDiff = None

    def test_examples_run(self):
        with copy_of_examples() as folder:
            for script in sorted(folder.glob("*.bmod")):
                with self.subTest(script.name):
                    result = run(script)
                    self.assertEqual(result.returncode, 0, result.stderr)

    def test_examples_are_listed(self):
        listed = re.findall(r"\]\((\w+\.bmod)\)", (ROOT / "examples/README.md").read_text(encoding="utf-8"))
        self.assertCountEqual(listed, [script.name for script in ROOT.glob("examples/*.bmod")])

    def test_pages_show_what_their_scripts_print(self):
        for page in pages():
            for block in run_blocks(page.read_text(encoding="utf-8")):
                with self.subTest(f"{page.name}:{block.line}"):
                    self.assertEqual(block.status, block.expected_status, block.printed)
                    if block.shown is not None and not outputs_agree(block.shown, block.printed):
                        self.assertEqual(block.shown, block.printed)


class Comparison(unittest.TestCase):
    def test_exact_answers_match_to_the_last_digit(self):
        self.assertTrue(outputs_agree("p = 0.602963  (conjugate)", "p = 0.602963  (conjugate)"))
        self.assertFalse(outputs_agree("p = 0.602963  (conjugate)", "p = 0.602964  (conjugate)"))
        self.assertFalse(outputs_agree("p = 1", "p = 1\nq = 2"))

    def test_sampled_answers_match_within_their_errors(self):
        shown = "p = 0.237 ± 0.003  (mcmc, ESS 4100, R-hat 1.001)"
        self.assertTrue(outputs_agree(shown, "p = 0.245 ± 0.004  (mcmc, ESS 3000, R-hat 1.004)"))
        self.assertFalse(outputs_agree(shown, "p = 0.275 ± 0.003  (mcmc, ESS 4100, R-hat 1.001)"))
        self.assertFalse(outputs_agree(shown, "p = 0.237 ± 0.003  (importance, ESS 4100)"))
        self.assertFalse(outputs_agree(shown, "p = 0.237 ± 0.003  (mcmc, ESS 4100, R-hat 1.001, UNRELIABLE)"))

    def test_a_sampled_summary_is_judged_by_the_error_of_its_mean(self):
        summary = "x  (mcmc, ESS 4000)\n  mean 1.365 ± 0.003   sd {}\n".format
        self.assertTrue(outputs_agree(summary("0.180"), summary("0.19")))
        self.assertFalse(outputs_agree(summary("0.180"), summary("0.30")))


if __name__ == "__main__":
    if sys.argv[1:] == ["--update"]:
        sys.exit(0 if all([update(page) for page in pages()]) else 1)
    unittest.main()
