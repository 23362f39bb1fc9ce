"""bmod installed outside the checkout: from the build, from the package, and from a clone."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from support import BMOD, ROOT, ProgramTest

BUILD = Path(BMOD).parent


class Install(ProgramTest):
    def call(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def check_installation(self, prefix):
        self.assertRegex(self.call(prefix / "bin/bmod", "--version"), r"bmod \d")
        self.assertIn("Gamma(shape=36, rate=7)",
                      self.call(prefix / "bin/bmod", prefix / "share/bmod/examples/visits.bmod"))
        self.assertTrue(list(prefix.glob("share/man/man1/bmod.1*")))
        completion = f"""source {prefix}/share/bash-completion/completions/bmod
            COMP_WORDS=(bmod batch --res); COMP_CWORD=2; _bmod {prefix}/bin/bmod; echo ${{COMPREPLY[@]}}"""
        self.assertEqual(self.call("bash", "-c", completion), "--resume\n")

    def test_the_library(self):
        prefix = self.folder / "prefix"
        self.call("cmake", "--install", BUILD, "--prefix", prefix)
        self.check_installation(prefix)
        self.call("cmake", "-S", prefix / "share/bmod/examples/embedding", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.call("cmake", "--build", "b")
        self.assertRegex(self.call("b/visits"), r"mean 5.14286 by conjugate\n1000 draws\n[\s\S]*did you mean `rate`")
        self.assertEqual(self.call("b/visits_in_c"), "mean 5.14286\n")

    def test_the_package(self):
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        self.call("dpkg-deb", "--extract", next(self.folder.glob("*.deb")), "root")
        self.check_installation(self.folder / "root/usr")

    @unittest.skipUnless((ROOT / ".git").exists(), "needs a git checkout")
    def test_a_clone(self):
        self.call("git", "-c", "safe.directory=*", "clone", "--quiet", ROOT.as_uri(), "clone")
        # With the options of this build, ccache has all the objects.
        options = re.findall(r"^BMOD_WERROR:.*", (BUILD / "CMakeCache.txt").read_text(), re.M)
        self.call("cmake", "-S", "clone", "-B", "clone/build", f"-D{options[0]}",
                  "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON")
        self.call("env", f"CCACHE_BASEDIR={self.folder / 'clone'}", "CCACHE_NOHASHDIR=1",
                  "cmake", "--build", "clone/build", "-j", str(os.cpu_count()))
        self.call("cmake", "--install", "clone/build", "--prefix", "prefix")
        self.check_installation(self.folder / "prefix")
