"""Runs the examples and the snippets of the manual, and checks the output that the manual shows.

    BMOD=build/bmod python3 tests/scripts/test_docs.py             # check
    BMOD=build/bmod python3 tests/scripts/test_docs.py --update    # rewrite the output blocks that differ

The snippets of a page run in order in one temporary copy of examples/. An `output` block directly below a snippet shows
what it prints. Marks may follow the language of a fenced block:

    continued          a script that goes on from the one before it on the page
    error, unreliable  it must exit with status 1, or 3
    from=FILE          its lines must be in that file, in order; C, C++ and CMake are built there, by test_install.py
    install            shell commands that build or install, as test_install*.py do; here they are only parsed
    needs=A,B          Python or R that is skipped where those packages are absent; test_install_packages.py has them

Blocks of Stan, JAGS, Lua and plain text are not checked. Any other language is refused.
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
MARKS = {"continued", "from", "install", "needs", *STATUS_OF_MARK}
NOT_OURS = {"stan", "jags", "lua", "text"}
EXCERPTS = {"c", "cmake", "cpp"}

SNIPPET = re.compile(r"^```(?P<language>\w*)(?P<marks>[^\n]*)\n(?P<source>.*?)^```$"
                     r"(?:\s*^```output\n(?P<shown>.*?)^```$)?", re.M | re.S)
SAMPLED = re.compile(r"  \((simulation|importance|mcmc|smc|latent|laplace)\b[^()]*?(, UNRELIABLE)?\)$")
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
ESTIMATE = re.compile(rf"({NUMBER})(?: ± ({NUMBER}))?")

# Two estimates agree within this many standard errors of their difference.
ERRORS_ALLOWED = 4
# An sd or a quantile is printed without its error, which may be this many times that of the mean on its line.
TAIL_ERROR_RATIO = 4

# One process stands in for a cluster. test_batch.py runs real ranks.
CLUSTER = 'SLURM_CPUS_PER_TASK=2; mpirun() { while [[ $1 != bmod ]]; do shift; done; "$@"; }\n'
NOTEBOOK = """import sys
from IPython.core.interactiveshell import InteractiveShell
for cell in sys.argv[1:]:
    InteractiveShell.instance().run_cell(cell).raise_error()
"""


@dataclasses.dataclass
class Snippet:
    line: int
    language: str
    marks: dict[str, str]
    source: str
    shown: str | None
    shown_span: tuple[int, int]

    @property
    def expected_status(self):
        return max((STATUS_OF_MARK.get(mark, 0) for mark in self.marks), default=0)


def pages():
    return [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def snippets_in(text):
    for match in SNIPPET.finditer(text):
        marks = dict(mark.partition("=")[::2] for mark in match["marks"].split())
        yield Snippet(text.count("\n", 0, match.start()) + 1, match["language"], marks, match["source"],
                      match["shown"], match.span("shown"))


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", SNIPPET.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Reader:
    """Follows one page in a copy of examples/, with the program on PATH and the Python package at hand."""

    def __init__(self, temporary):
        binary = shutil.which(os.environ.get("BMOD", ""))
        if not binary:
            raise RuntimeError("set BMOD to the path of the bmod program")
        (temporary / "bmod").symlink_to(os.path.abspath(binary))
        self.folder = shutil.copytree(ROOT / "examples", temporary / "examples")
        modules = filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "python")])
        self.environment = {**os.environ, "BMOD": "bmod", "PATH": f"{temporary}:{os.environ['PATH']}",
                            "PYTHONPATH": ":".join(modules), "IPYTHONDIR": str(temporary / "ipython")}
        self.source_above = self.out_above = self.err_above = ""
        self.cells = []
        self.python = os.environ.get("BMOD_PYTHON", sys.executable)

    def call(self, *command):
        return subprocess.run(command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL,
                              capture_output=True, encoding="utf-8", timeout=300)

    def lacks_packages(self, snippet):
        if snippet.language.endswith("python") and os.environ.get("BMOD_SANITIZED"):
            return True  # Python cannot load a sanitized library
        if not (names := snippet.marks.get("needs")):
            return False
        if snippet.language == "python":
            return self.call(self.python, "-B", "-c", f"import {names}").returncode != 0
        loading = "; ".join(f"library({name})" for name in names.split(","))
        return not shutil.which("Rscript") or self.call("Rscript", "-e", loading).returncode != 0

    def run(self, snippet):
        """The exit status, and what was printed."""
        if snippet.language == "bmod":
            return self.run_script(snippet)
        if snippet.language == "ipython":
            self.cells.append(snippet.source)
        done = self.call(*{
            "sh": ["bash", "-n" if "install" in snippet.marks else "-eu", "-c", CLUSTER + snippet.source],
            "python": [self.python, "-B", "-c", snippet.source],
            "ipython": [self.python, "-B", "-c", NOTEBOOK, *self.cells],
            "r": ["Rscript", "-e", snippet.source],
        }[snippet.language])
        return done.returncode, done.stdout + done.stderr

    def run_script(self, snippet):
        """A script that is meant to fail is left out of those that continue after it."""
        if "continued" not in snippet.marks:
            self.source_above = self.out_above = self.err_above = ""
        source = self.source_above + snippet.source
        (self.folder / "model.bmod").write_text(source, encoding="utf-8")
        done = self.call("bmod", "run", "model.bmod")
        printed = done.stdout.removeprefix(self.out_above) + done.stderr.removeprefix(self.err_above)
        if snippet.expected_status == 0:
            self.source_above, self.out_above, self.err_above = source, done.stdout, done.stderr
        return done.returncode, printed


@contextlib.contextmanager
def new_reader():
    with tempfile.TemporaryDirectory() as temporary:
        yield Reader(Path(temporary))


def run_page(text, languages=None):
    """Yields each snippet that can be run here, with its exit status and what it printed."""
    with new_reader() as reader:
        for snippet in snippets_in(text):
            is_wanted = languages is None or snippet.language in languages
            if is_wanted and snippet.language not in NOT_OURS | EXCERPTS and not reader.lacks_packages(snippet):
                yield snippet, *reader.run(snippet)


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
    """Rewrites the output blocks that disagree, and tells whether every snippet ended as marked."""
    text = page.read_text(encoding="utf-8")
    all_ran = True
    for snippet, status, printed in reversed(list(run_page(text))):
        if status != snippet.expected_status:
            print(f"{page}:{snippet.line}: exit status {status}\n{printed}", file=sys.stderr)
            all_ran = False
        elif snippet.shown is not None and not outputs_agree(snippet.shown, printed):
            start, end = snippet.shown_span
            text = text[:start] + printed + text[end:]
    page.write_text(text, encoding="utf-8")
    return all_ran


def check_page(test, page, languages=None):
    """Gives the snippets that have run."""
    ran = []
    for snippet, status, printed in run_page(page.read_text(encoding="utf-8"), languages):
        with test.subTest(f"{page.name}:{snippet.line}"):
            ran.append(snippet)
            test.assertEqual(status, snippet.expected_status, printed)
            if snippet.shown is not None and not outputs_agree(snippet.shown, printed):
                test.assertEqual(snippet.shown, printed)
    return ran


class Manual(unittest.TestCase):
    maxDiff = None

    def test_examples_run(self):
        with new_reader() as reader:
            for script in sorted(reader.folder.glob("*.bmod")):
                with self.subTest(script.name):
                    result = reader.call("bmod", "run", script.name)
                    self.assertEqual(result.returncode, 0, result.stderr)

    def test_examples_are_listed(self):
        listed = re.findall(r"\]\((\w+\.bmod)\)", (ROOT / "examples/README.md").read_text(encoding="utf-8"))
        self.assertCountEqual(listed, [script.name for script in ROOT.glob("examples/*.bmod")])

    def test_pages_show_what_their_snippets_print(self):
        for page in pages():
            check_page(self, page)

    def test_marks_are_known_and_excerpts_are_in_their_files(self):
        for page in pages():
            for snippet in snippets_in(page.read_text(encoding="utf-8")):
                with self.subTest(f"{page.name}:{snippet.line}"):
                    self.assertLessEqual(set(snippet.marks), MARKS)
                    if snippet.language in EXCERPTS or "from" in snippet.marks:
                        rest = map(str.strip, (ROOT / snippet.marks["from"]).read_text(encoding="utf-8").splitlines())
                        for line in snippet.source.splitlines():
                            self.assertIn(line.strip(), rest)

    def test_links_lead_somewhere(self):
        for page in pages():
            prose = re.sub(r"`[^`]*`", "", SNIPPET.sub("", page.read_text(encoding="utf-8")))
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_in(target))

    def test_the_readme_lists_every_page(self):
        listed = re.findall(r"\]\((docs/[^)#]*\.md)", (ROOT / "README.md").read_text(encoding="utf-8"))
        self.assertEqual({ROOT / path for path in listed}, set(ROOT.glob("docs/**/*.md")))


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
