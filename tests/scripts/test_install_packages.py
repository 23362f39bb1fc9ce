"""The wheel and the R package, installed outside the checkout. They are made from the build that is being tested."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import test_docs
from support import BMOD, ROOT, ProgramTest

sys.path.insert(0, str(ROOT / "python"))
import wheel_backend  # noqa: E402

BUILD = Path(BMOD).parent
ARVIZ_PYTHON = ROOT / "build-tools/arviz/bin/python"  # from `./dev test --all`
PAGE = ROOT / "docs/python-and-r.md"
RUNTIMES = re.compile(r"(linux-vdso|ld-linux.*|libc|libm|libgcc_s|libstdc\+\+)\.so")
PIP_INSTALL = ["-m", "pip", "install", "--no-index", "--no-cache-dir", "--disable-pip-version-check"]


class PackageTest(ProgramTest):
    def call(self, *command, **environment):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True,
                              env={**os.environ, "BMOD": "", **environment})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def assert_needs_only_the_runtimes(self, binary):
        for name, place in re.findall(r"(\S+) => (.*)", self.call("ldd", binary)):
            self.assertTrue(RUNTIMES.match(name) or place.startswith(str(binary.parent)), f"{name} is {place}")

    def assert_examples_run(self, languages, **environment):
        with mock.patch.dict(os.environ, {name: str(value) for name, value in environment.items()}):
            ran = test_docs.check_page(self, PAGE, languages)
        self.assertEqual(ran, [snippet for snippet in test_docs.snippets_in(PAGE.read_text(encoding="utf-8"))
                               if snippet.language in languages and "cmdstan" not in snippet.marks.get("needs", "")])


class Wheel(PackageTest):
    def wheel(self):
        return self.folder / wheel_backend.write_wheel(BUILD / "bundle", self.folder)

    def check_in_a_clean_environment(self, requirement, **environment):
        commands = self.folder / "a venv/bin"
        self.call(sys.executable, "-m", "venv", commands.parent)
        self.call(commands / "python", *PIP_INSTALL, requirement, **environment)
        use = "import bmod; print(bmod.fit('data k; p ~ Beta(k, 1)', {'k': 3}).query('E(p)').value)"
        self.assertEqual(self.call(commands / "python", "-c", use, PATH=""), "0.75\n")
        version = "from importlib.metadata import version; print('bmod', version('bmod'))"
        self.assertEqual(self.call(commands / "bmod", "--version", PATH=""),
                         self.call(commands / "python", "-c", version))
        (native,) = commands.parent.glob("lib/*/site-packages/bmod/_native")
        self.assertTrue((native.parent / "py.typed").exists())
        for binary in ("bmod", "libbmod.so"):
            self.assert_needs_only_the_runtimes(native / binary)

    def test_the_wheel(self):
        self.check_in_a_clean_environment(self.wheel())

    @unittest.skipUnless((ROOT / ".git").exists(), "needs a git checkout")
    def test_from_git(self):
        # With the options of this build, ccache has all the objects.
        options = re.findall(r"^BMOD_WERROR:.*", (BUILD / "CMakeCache.txt").read_text(), re.M)
        self.call("git", "-c", "safe.directory=*", "clone", "--quiet", ROOT.as_uri(), "clone")
        self.check_in_a_clean_environment(f"git+{self.folder.as_uri()}/clone", CMAKE_ARGS=f"-D{options[0]}")

    def test_with_arviz_and_the_latest_pandas(self):
        site = self.folder / "site"
        self.call(ARVIZ_PYTHON, *PIP_INSTALL, "--target", site, self.wheel())
        environment = {"PYTHONPYCACHEPREFIX": str(self.folder / "cache"), "MPLCONFIGDIR": str(self.folder)}
        self.call(ARVIZ_PYTHON, "-m", "unittest", "test_python", "with_arviz", BMOD=BMOD, BMOD_WHEEL="yes",
                  PYTHONPATH=f"{site}:{ROOT / 'tests/scripts'}", **environment)
        self.assert_examples_run({"python", "ipython"}, BMOD_PYTHON=ARVIZ_PYTHON, PYTHONPATH=site, **environment)


class R(PackageTest):
    def test_the_package(self):
        package = self.call(ROOT / "tools/make_r_package.sh", BUILD / "bundle", self.folder).strip()
        self.assertTrue(package.endswith(f"bmod_{wheel_backend.VERSION}.tar.gz"))
        # An empty repository, or the check would ask the public one about cycles.
        (self.folder / "src/contrib").mkdir(parents=True)
        self.write("src/contrib/PACKAGES", "")
        profile = self.folder / self.write("profile", f'options(repos = c(CRAN = "{self.folder.as_uri()}"))\n')
        report = self.call("R", "CMD", "check", "--no-manual", package, R_PROFILE_USER=profile)
        self.assertNotRegex(report, "WARNING|ERROR")
        self.assertIn("| SKIP 0 |", (self.folder / "bmod.Rcheck/tests/testthat.Rout").read_text())
        self.assert_needs_only_the_runtimes(self.folder / "bmod.Rcheck/bmod/lib/libbmod.so")
        self.assert_examples_run({"r"}, R_LIBS=self.folder / "bmod.Rcheck")


if __name__ == "__main__":
    unittest.main()
