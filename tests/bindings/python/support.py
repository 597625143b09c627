"""Small models, made by recording, and what the tests share."""

import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
import weft
from weft import ops

FOLDER = tempfile.TemporaryDirectory()
FASHION = Path(__file__).parents[3] / "examples/fashion_mnist/model.onnx"
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def saved(model, name):
    path = Path(FOLDER.name, name)
    model.save(path)
    return path


def sum_and_product():
    recording = weft.Recording()
    a = recording.input("a", "float32", ["batch", 3])
    b = recording.input("b:0", "float32", ["batch", 3])
    return saved(recording.compile({"sum": a + b, "product": a * b}), "sum \u00e9.onnx")


def decoder():
    """Its logits are the sums of all tokens so far, and of their squares."""
    recording = weft.Recording()
    tokens = recording.input("input_ids", "int64", [1, "count"]).astype("float32")
    past = recording.input("past_key_values.0.key", "float32", [1, 1, ("past", 5), 2])
    rows = tokens.reshape(1, 1, -1, 1)
    present = ops.concat([past, ops.concat([rows, rows * rows], 3)], 2)
    outputs = {"logits": ops.sum(present, 2), "present.0.key": present}
    return saved(recording.compile(outputs), "decoder.onnx")


def slow_model():
    """It takes many seconds, in steps of a few milliseconds. Gives it with an input."""
    recording = weft.Recording(threads=1)
    x = y = recording.input("x", "float32", [640, 640])
    for _ in range(3000):
        y = ops.tanh(y @ x)
    return recording.compile(y), np.eye(640, dtype=np.float32)


def contexts():
    yield weft.Context(threads=2)
    if len(weft.devices()) > 1:
        yield weft.Context("opencl", cache_folder=os.environ.get("WEFT_TEST_CACHE"))


class Case(unittest.TestCase):
    def check(self, actual, expected, tolerance=0):
        actual, expected = np.asarray(actual), np.asarray(expected)
        self.assertEqual(actual.shape, expected.shape)
        np.testing.assert_allclose(actual, expected, tolerance, tolerance)

    def fails(self, words, function, *arguments, kind=weft.InvalidArgumentError, **named):
        with self.assertRaisesRegex(kind, words):
            function(*arguments, **named)
