"""A quick run of the calibration benchmark."""

import sys
import unittest

from support import ROOT

sys.path.append(str(ROOT / "bench"))
import calibration  # noqa: E402


class Calibration(unittest.TestCase):
    def test_errors_cover_and_ranks_are_uniform(self):
        results = [calibration.calibrate(model, 15) for model in calibration.MODELS]
        for sampler in calibration.SAMPLERS:
            covered = [hit for result in results for hit in result[sampler].covered]
            ranks = [rank for result in results for rank in result[sampler].ranks]
            with self.subTest(sampler):
                self.assertGreater(len(covered), 150)
                # With 180 means the share has a standard error of 0.016.
                self.assertGreater(sum(covered) / len(covered), 0.89)
                self.assertGreater(calibration.Tally(ranks).uniformity(), 0.001)
