"""The real models in the folder that WEFT_TEST_MODELS names, against their stored outputs."""

import os
import subprocess
import unittest
from pathlib import Path

from conformance import DEVICE, WEFT, needs_device

MODELS = os.environ.get("WEFT_TEST_MODELS")


@needs_device
class SharedModels(unittest.TestCase):
    def check_all(self, *options):
        if not MODELS:
            print("SKIPPED: the real models, because WEFT_TEST_MODELS is not set")
            return
        cases = sorted(path.parent for path in Path(MODELS).glob("*/model.onnx"))
        result = subprocess.run([WEFT, "check", *DEVICE, *options, *cases], check=False)
        self.assertEqual(result.returncode, 0)

    def test_optimised(self):
        self.check_all()

    def test_unoptimised(self):
        self.check_all("--no-optimize")


if __name__ == "__main__":
    unittest.main(verbosity=2)
