"""Installs the Python package from a copy of the checkout, offline, and uses it from elsewhere."""

import os
import shutil
import subprocess
import sys
import unittest

from support import BMOD, ROOT, ProgramTest


class InstallPython(ProgramTest):
    def python(self, *arguments):
        environment = {name: value for name, value in os.environ.items() if name not in ("BMOD", "PYTHONPATH")}
        return subprocess.run([self.folder / "venv/bin/python", *arguments], cwd=self.folder, text=True, timeout=300,
                              env={**environment, "PATH": str(self.folder / "venv/bin")}, capture_output=True)

    def test_install_and_run(self):
        checkout = self.folder / "a checkout"
        shutil.copytree(ROOT / "python", checkout / "python", ignore=shutil.ignore_patterns("build", "*.egg-info"))
        subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", self.folder / "venv"], check=True)
        done = self.python("-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir",
                           checkout / "python")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        shutil.rmtree(checkout / "python")
        self.assertTrue(list(self.folder.glob("venv/lib/*/site-packages/bmod/py.typed")))

        version = self.python("-c", "from importlib.metadata import version; print('bmod', version('bmod'))")
        self.assertEqual(version.stdout, self.bmod("--version").stdout)

        use = "import bmod; print(bmod.run('query 1 + 1')[0].value)"
        self.assertIn("the bmod program was not found", self.python("-c", use).stderr)
        (checkout / "build").mkdir()
        (checkout / "build/bmod").symlink_to(BMOD)
        self.assertEqual(self.python("-c", use).stdout, "2\n")


if __name__ == "__main__":
    unittest.main()
