"""The programs behind tools/demo. The class FullTraining takes a minute, and is a slow test."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

MODEL = Path(__file__).resolve().parents[2] / "examples/fashion_mnist/model.onnx"
DATA = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))
IMAGES = DATA / "t10k-images-idx3-ubyte.gz"
LABELS = DATA / "t10k-labels-idx1-ubyte.gz"
needs_data = unittest.skipUnless(IMAGES.exists(), f"the demo needs Fashion-MNIST in {DATA}")


def run(program, *arguments):
    command = [os.environ[program], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class DemoCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.output = Path(folder.name) / "model.onnx"

    def correct_in(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)
        return int(re.search(r"\((\d+) of 10000 images\)", result.stdout)[1])

    def train(self, *steps):
        """Gives the number of test images that the new model gets right."""
        result = run("TRAIN", DATA, self.output, *steps)
        correct = self.correct_in(result)
        self.assertIn("[" + "#" * 30 + "]", result.stdout)
        self.assertTrue(result.stdout.splitlines()[-1].startswith("test accuracy"))
        saved = self.correct_in(run("CLASSIFY", self.output, IMAGES, LABELS))
        self.assertAlmostEqual(saved, correct, delta=2)  # Rounding may decide a near tie.
        return correct


class Demo(DemoCase):
    @needs_data
    def test_the_shipped_model_has_its_documented_accuracy(self):
        result = run("CLASSIFY", MODEL, IMAGES, LABELS)
        percent = re.search(r"([\d.]+)% of the test", MODEL.with_name("README.md").read_text())[1]
        self.assertAlmostEqual(self.correct_in(result), round(float(percent) * 100), delta=2)
        self.assertIn("images per second", result.stdout)
        self.assertLess(MODEL.stat().st_size, 500_000)

    @needs_data
    def test_a_short_training_learns(self):
        self.assertGreater(self.train("80"), 7500)

    def test_names_a_file_that_is_not_the_data_set(self):
        for result in (run("CLASSIFY", MODEL, MODEL, LABELS), run("TRAIN", MODEL, self.output)):
            self.assertEqual(result.returncode, 1)
            self.assertIn(str(MODEL), result.stderr)

    @needs_data
    def test_refuses_an_output_that_it_cannot_write_before_it_trains(self):
        result = run("TRAIN", DATA, self.output / "model.onnx", "1")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("cannot write", result.stderr)

    def test_refuses_a_bad_number_of_steps(self):
        for steps in ("0", "-1", "ten", "1e3", "", "9" * 30):
            self.assertEqual(run("TRAIN", DATA, self.output, steps).returncode, 2, steps)


class FullTraining(DemoCase):
    @needs_data
    def test_reaches_90_percent(self):
        self.assertGreaterEqual(self.train(), 9000)


if __name__ == "__main__":
    unittest.main()
