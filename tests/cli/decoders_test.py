"""run, bench and info on a language model's decoder."""

import json
import unittest

from formats import decoder_choice, decoder_model, npy, subtract_model
from harness import CommandTest

PROMPT = [3, 9, 7]


class Decoders(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("m.onnx", decoder_model())
        self.write("ids.npy", npy("i64", [1, 3], PROMPT))

    def choices(self, *options):
        _, _, logits = self.outputs("m.onnx", "-i", "ids.npy", *options)[0]
        return [at % 16 for at, logit in enumerate(logits) if logit]

    def bench(self, *options):
        return json.loads(self.weft("bench", "m.onnx", "--json", "--runs", 2, *options))

    def test_run_needs_only_the_tokens(self):
        self.assertEqual(self.choices(), [decoder_choice(PROMPT[:end]) for end in (1, 2, 3)])
        self.assertEqual(
            self.choices("--last-logits", "--precision=exact"), [decoder_choice(PROMPT)]
        )
        _, errors = self.finish(["run", "m.onnx"], 1)
        self.assertIn("'input_ids'", errors)
        self.assertNotIn("past", errors)

    def test_run_takes_the_other_inputs_too(self):
        positions = ["-i", "position_ids=" + self.write("at.npy", npy("i64", [1, 3], [0, 0, 0]))]
        self.assertEqual(self.choices(*positions), [3, 12, 3])
        past = self.write("past.npy", npy("f32", [1, 1, 1, 1], [2]))
        self.assertEqual(self.choices(*positions, "-i", past, "-i", past), [5, 14, 5])
        half_given = ["run", "m.onnx", "-i", "ids.npy", *positions, "-i", past]
        self.assert_fails(half_given, "missing", "past_key_values.0.value")

    def test_a_half_cache(self):
        outputs = self.outputs("m.onnx", "-i", "ids.npy", "--half-cache")
        self.assertEqual([dtype for dtype, _, _ in outputs], ["f32", "f16", "f16"])

    def test_bench_counts_tokens(self):
        report = self.bench()
        self.assertEqual((report["prompt_tokens"], report["new_tokens"]), (128, 64))
        self.assertEqual(report["inputs"], [{"name": "input_ids", "type": "i64[1,128]"}])
        report = self.bench("--shape", "2x5", "--new-tokens", 7)
        self.assertEqual((report["prompt_tokens"], report["new_tokens"]), (10, 14))
        seconds = 10 / report["prompt_tokens_per_second"] + 14 / report["decode_tokens_per_second"]
        self.assertAlmostEqual(1000 * seconds, report["median_ms"])
        text = self.weft("bench", "m.onnx", "--runs", 1, "--prompt-tokens", 9, "--new-tokens", 4)
        self.assertRegex(
            text, r"prompt +[\d.]+ tokens/s \(9 tokens.*\ndecode +[\d.]+ tokens/s \(4 "
        )

    def test_bench_profiles_a_step_or_else_the_prompt(self):
        for new_tokens, logits in [(3, "f32[1,1,16]"), (0, "f32[1,9,16]")]:
            steps = self.bench("--prompt-tokens", 9, "--new-tokens", new_tokens, "--profile")
            self.assertTrue(any(step["types"].endswith(logits) for step in steps["profile"]))

    def test_bench_times_one_run_of_a_decoder_that_is_given_its_cache(self):
        shapes = ["--shape", "1x2", "--shape", "past_key_values.0.key=1x1x6x1"]
        self.assertNotIn("new_tokens", self.bench(*shapes))
        self.assert_fails(["bench", "m.onnx", *shapes, "--new-tokens", 1], "--new-tokens", "cache")

    def test_options_that_do_not_fit_the_model(self):
        self.write("other.onnx", subtract_model())
        self.assert_fails(["bench", "other.onnx", "--prompt-tokens", 4], "decoder")
        self.assert_fails(["info", "other.onnx", "--last-logits"], "'logits'")
        self.assert_fails(["bench", "m.onnx", "-i", "ids.npy", "--prompt-tokens", 4], "[1,3]")

    def test_info_folds_the_cache(self):
        text = self.weft("info", "m.onnx")
        self.assertRegex(text, r"'position_ids' .*optional")
        self.assertRegex(text, r"'present.0.key' .*2 tensors")
        self.assertNotIn("present.0.value", text)
        report = json.loads(self.weft("info", "m.onnx", "--json", "--shape", "1x5"))
        roles = [value["role"] for value in report["inputs"]]
        self.assertEqual(roles, ["tokens", "supplied", "cache", "cache"])
        self.assertEqual(report["outputs"][0]["shape"], [1, 5, 16])
        self.assertIn("gather", self.weft("info", "m.onnx", "--steps"))


if __name__ == "__main__":
    unittest.main()
