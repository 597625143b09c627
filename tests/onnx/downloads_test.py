"""Published models, downloaded from Hugging Face, against ONNX Runtime."""

import sys
import unittest
from pathlib import Path

import numpy as np
import onnx
from conformance import WEFT
from peer_runs import run_peer
from weft_runs import run_weft

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
from compare import Case
from harness import CACHE, obtain_model
from stagewise import check_stages


def model_path(name):
    return obtain_model(CACHE / "models", name)


def sentences(batch, length):
    """Random words between [CLS] and [SEP]. Every other row is half padding."""
    ids = np.random.default_rng(length).integers(2000, 20000, (batch, length))
    ids[:, 0], ids[:, -1] = 101, 102
    ids[1::2, length // 2], ids[1::2, length // 2 + 1 :] = 102, 0
    mask = (ids != 0).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


class Downloads(unittest.TestCase):
    def assert_agrees(self, name, inputs, tolerance=1e-4):
        """The tolerance is a share of the largest output."""
        (actual,), (expected,) = (run(model_path(name), inputs) for run in (run_weft, run_peer))
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        error = np.abs(actual - expected).max() / np.abs(expected).max()
        print(f"{name} {expected.shape}: {error:.1e}")
        self.assertLessEqual(error, tolerance)

    def test_minilm(self):
        for shape in ((1, 7), (3, 50)):
            self.assert_agrees("minilm", sentences(*shape))

    def test_quantised_minilm(self):
        """A value that lies on the edge of a step may round either way, and the layers after it
        then differ as two quantisations of one model do. Up to there the integers must be equal."""
        path = model_path("minilm_quantized")
        model = onnx.load(path)
        steps = [n.output[0] for n in model.graph.node if n.op_type == "DynamicQuantizeLinear"]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in steps)
        names = [output.name for output in model.graph.output]
        for shape in ((1, 7), (3, 50)):
            inputs = sentences(*shape)
            actual, *actual_steps = run_weft(path, inputs, names)
            expected, *expected_steps = run_peer(model.SerializeToString(), inputs, names)
            gaps = [
                abs(a.astype(int) - b) for a, b in zip(actual_steps, expected_steps, strict=True)
            ]
            first_gap = next((gap for gap in gaps if gap.any()), gaps[0])
            self.assertLessEqual(first_gap.max(), 1)
            self.assertLessEqual(first_gap.mean(), 1e-3)

            (exact,) = run_peer(model_path("minilm"), inputs)
            distance, noise = np.linalg.norm(actual - expected), np.linalg.norm(exact - expected)
            print(f"{path.stem}: {first_gap.sum()} flips, {distance / noise:.2f} of its own error")
            self.assertLess(distance, noise)

    def test_vit(self):
        image = np.random.default_rng(0).uniform(-1, 1, (1, 3, 224, 224)).astype(np.float32)
        self.assert_agrees("vit", {"image": image})

    def test_quantised_kokoro(self):
        random = np.random.default_rng(0)
        ids = np.array([[0, *random.integers(43, 69, 10), 0]])
        inputs = [ids, random.normal(0, 0.1, (1, 256)).astype(np.float32), np.float32([1])]
        check_stages(WEFT, Case("kokoro", model_path("kokoro_quantized"), inputs))

    def test_piper_voice(self):
        for count in (4, 15):
            # A start, phonemes with a blank after each, and an end.
            phonemes = np.random.default_rng(count).integers(14, 39, count)
            ids = np.array([[1, 0, *np.stack([phonemes, 0 * phonemes], 1).ravel(), 2]])
            inputs = {"input": ids, "input_lengths": np.array([ids.size])}
            self.assert_agrees("piper", inputs | {"scales": np.float32([0, 1, 0])}, 1e-3)


if __name__ == "__main__":
    unittest.main(verbosity=2)
