"""Builds for one model each on aarch64, under qemu: their results, their errors and their sizes."""

import gzip
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))
from suites.sizes import FOLDER, build_for, decoder, mobilenet_v2, stripped_bytes  # noqa: E402

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
DATA = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))


def write_case(model, inputs):
    (data := model.parent / "test_data_set_0").mkdir(exist_ok=True)
    session = onnxruntime.InferenceSession(model)
    feeds = {port.name: inputs(port) for port in session.get_inputs()}
    for kind, arrays in (("input", feeds.values()), ("output", session.run(None, feeds))):
        for index, array in enumerate(arrays):
            tensor = numpy_helper.from_array(array)
            (data / f"{kind}_{index}.pb").write_bytes(tensor.SerializeToString())
    return model.parent


class Trimmed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        noise = np.random.default_rng(0).standard_normal
        cls.vision = write_case(mobilenet_v2(), lambda port: noise(port.shape, np.float32))
        given = {"input_ids": np.array([[5, 99, 7]]), "attention_mask": np.ones((1, 3), np.int64)}
        cls.language = write_case(
            decoder(),
            lambda port: given.get(port.name, np.zeros((1, 1, 0, 64), np.float32)),
        )

    def check(self, own, other, missing, limit_bytes):
        build = build_for(own / "model.onnx", "tests/port/run_cases")
        command = [*QEMU, build / "tests/port/run_cases", own, other]
        outcome, refusal = subprocess.check_output(command, text=True).splitlines()
        self.assertEqual(outcome, "right")
        self.assertRegex(refusal, f"{missing}.*-Dmodels")
        size = stripped_bytes(build / "libweft.so")
        print(f"For {own.name}, the stripped library has {size} bytes.")
        self.assertLessEqual(size, limit_bytes)

    def test_mobilenet_v2(self):
        self.check(self.vision, self.language, "(GroupQueryAttention|external_data)", 700_000)

    def test_a_decoder_of_4_bits(self):
        self.check(self.language, self.vision, "Conv", 900_000)

    def test_the_example_for_a_raspberry_pi(self):
        count = 50
        with gzip.open(DATA / "t10k-images-idx3-ubyte.gz") as file:
            images = file.read(16 + count * 28 * 28)[16:]
        with gzip.open(DATA / "t10k-labels-idx1-ubyte.gz") as file:
            labels = file.read(8 + count)[8:]
        subprocess.run([ROOT / "examples/raspberry_pi/build", FOLDER / "pi"], check=True)
        found = subprocess.check_output([QEMU[0], FOLDER / "pi/classify"], input=images).split()
        self.assertGreaterEqual(sum(int(a) == b for a, b in zip(found, labels, strict=True)), 42)


if __name__ == "__main__":
    unittest.main()
