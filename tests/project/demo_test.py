"""The program behind tools/demo."""

import os
import re
import subprocess
import unittest
from pathlib import Path

MODEL = Path(__file__).resolve().parents[2] / "examples/fashion_mnist/model.onnx"
DATA = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))
IMAGES = DATA / "t10k-images-idx3-ubyte.gz"
LABELS = DATA / "t10k-labels-idx1-ubyte.gz"


def classify(*arguments):
    command = [os.environ["CLASSIFY"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Demo(unittest.TestCase):
    def test_is_as_accurate_as_pytorch(self):
        if not IMAGES.exists():
            print(f"SKIPPED: the demo needs Fashion-MNIST in {DATA}")
            return
        result = classify(MODEL, IMAGES, LABELS)
        self.assertEqual(result.returncode, 0, result.stderr)
        correct = int(re.search(r"\((\d+) of 10000 images\)", result.stdout)[1])
        self.assertAlmostEqual(correct, 9216, delta=2)  # Rounding may decide a near tie.
        self.assertIn("images per second", result.stdout)

    def test_names_a_file_that_is_not_the_data_set(self):
        result = classify(MODEL, MODEL, LABELS)
        self.assertEqual(result.returncode, 1)
        self.assertIn(str(MODEL), result.stderr)


if __name__ == "__main__":
    unittest.main()
