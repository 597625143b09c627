"""With exact arithmetic, published decoders choose ONNX Runtime's tokens, and have its logits."""

import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import numpy as np
from peer_runs import run_peer
from weft_runs import run_weft

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
from decoding import TOLERANCE, WHISPER_PROMPT, Decoding, check_same_tokens, largest_difference
from harness import CACHE, obtain_model

EXACT = 1  # WEFT_PRECISION_EXACT
STEPS = 200
THREADS = 2


def tokens(text):
    return [int(word) for word in text.split()]


# "The lighthouse keeper rowed to the village every spring to buy oil, rope and flour. This year"
SMOLLM2_PROMPT = tokens(
    "504 33059 40061 4505 277 288 260 6560 897 4921 288 4571 2664 28 18606 284 7367 30 669 713"
)
GPT2_PROMPT = tokens(
    "464 46371 28356 5752 276 284 262 7404 790 6076 284 2822 3056 11 17182 290 10601 13 770 614"
)
# "translate English to German:", and the first of those sentences.
T5_TEXT = tokens(
    "13959 1566 12 2968 10 37 659 1840 3 10477 3 52 9200 12 8 3309 334 2141 12 805 1043 6 13888 "
    "11 7055 5 1"
)


class Language(unittest.TestCase):
    def decoding(self, name, prompt):
        try:
            model = obtain_model(CACHE / "models", name)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"SKIPPED: {name}, which could not be downloaded or exported: {error}")
            self.skipTest(name)
        return Decoding([os.environ["WEFT_DECODE"]], model, prompt, STEPS, {"precision": EXACT})

    def assert_same_tokens(self, decoding):
        chosen, error = check_same_tokens(decoding, THREADS)
        print(f"{decoding.model}: {len(set(chosen))} different tokens, error {error:.1e}")
        self.assertEqual(len(chosen), STEPS + 1)

    def assert_same_after_encoder(self, decoding, inputs):
        encoder = decoding.model.with_name("encoder_model.onnx")
        (actual,), (expected,) = (run(encoder, inputs) for run in (run_weft, run_peer))
        self.assertLessEqual(largest_difference(actual, expected), TOLERANCE)
        with tempfile.NamedTemporaryFile() as file:
            actual.tofile(file.name)
            settings = {**decoding.settings, "encoded": file.name}
            self.assert_same_tokens(replace(decoding, settings=settings))

    def test_smollm2_from_optimum(self):
        self.assert_same_tokens(self.decoding("smollm2", SMOLLM2_PROMPT))

    def test_smollm2_from_the_builder(self):
        self.assert_same_tokens(self.decoding("smollm2_f32", SMOLLM2_PROMPT))

    def test_smollm2_in_4_bits(self):
        self.assert_same_tokens(self.decoding("smollm2_q4", SMOLLM2_PROMPT))

    def test_gpt2(self):
        self.assert_same_tokens(self.decoding("gpt2", GPT2_PROMPT))

    def test_t5(self):
        ids = np.array([T5_TEXT])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        self.assert_same_after_encoder(self.decoding("t5", [0]), inputs)

    def test_whisper(self):
        features = np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
        inputs = {"input_features": features}
        self.assert_same_after_encoder(self.decoding("whisper", WHISPER_PROMPT), inputs)


if __name__ == "__main__":
    unittest.main(verbosity=2)
