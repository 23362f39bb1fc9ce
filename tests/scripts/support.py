"""What the tests of the program share. The environment variable BMOD names the program."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASED = Path(__file__).resolve().parent / "written_by_0.1.0"
BMOD = str(Path(os.environ["BMOD"]).resolve())
IS_SANITIZED = bool(os.environ.get("BMOD_SANITIZED"))
PATIENCE = 600 if IS_SANITIZED else 60

COIN = "p ~ Beta(1, 1)\nobserve 7 ~ Binomial(10, p)\n"
ENDLESS_RUN = "set method = \"mcmc\"; set tolerance = 1e-9; set time_limit = 600\n"


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def bmod(self, *arguments, **options):
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run([BMOD, *arguments], cwd=self.folder, stderr=subprocess.PIPE, text=True,
                              timeout=PATIENCE, **options)

    def report(self, script, *flags, **options):
        done = self.bmod("run", self.write("script.bmod", script), "--json", *flags, **options)
        self.assertIn(done.returncode, (0, 1, 3), done.stderr + script[:2000])
        return json.loads(done.stdout)

    def values(self, script, *flags, **options):
        report = self.report(script, *flags, **options)
        self.assertEqual(report["errors"], [])
        return [query["value"] for query in report["queries"]]
