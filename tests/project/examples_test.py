"""The small programs in examples. The arguments are their folder and OpenCL's cache."""

import gzip
import os
import random
import subprocess
import sys
import tempfile
import unittest
from array import array
from pathlib import Path

from formats import decoder_choice, decoder_model

MODEL = Path(__file__).resolve().parents[2] / "examples/fashion_mnist/model.onnx"
DATA = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))
MODELS = os.environ.get("WEFT_TEST_MODELS")
FOLDER, CACHE = sys.argv[1:]


def run(program, *arguments, given=b""):
    command = [Path(FOLDER, program), *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, check=False)


class Examples(unittest.TestCase):
    def output(self, *command, given=b""):
        result = run(*command, given=given)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    @unittest.skipUnless(DATA.exists(), f"the frames come from Fashion-MNIST in {DATA}")
    def test_the_camera_loop_classifies_frames_of_any_size(self):
        count = 100
        with gzip.open(DATA / "t10k-images-idx3-ubyte.gz") as file:
            images = file.read(16 + count * 28 * 28)[16:]
        with gzip.open(DATA / "t10k-labels-idx1-ubyte.gz") as file:
            labels = file.read(8 + count)[8:]
        plain = self.output("camera", MODEL, 28, 28, given=images).split()
        self.assertGreaterEqual(sum(int(a) == b for a, b in zip(plain, labels, strict=True)), 85)

        # Shrinking undoes this exactly: each sample falls among copies of one pixel.
        rows = (images[at : at + 28] for at in range(0, len(images), 28))
        large = b"".join(bytes(pixel for pixel in row for _ in range(3)) * 2 for row in rows)
        self.assertEqual(self.output("camera", MODEL, 84, 56, given=large).split(), plain)

    def test_the_op_of_ones_own_removes_spikes(self):
        self.assertEqual(self.output("own_op"), b"f32[5] {2, 3, 4, 3, 4}\n")

    @unittest.skipUnless(MODELS, "WEFT_TEST_MODELS is not set")
    def test_the_detector_finds_the_astronaut_and_no_face_in_a_blank_frame(self):
        pixels = Path(MODELS, "data/astronaut.ppm").read_bytes()[-512 * 512 * 3 :]
        model = Path(MODELS, "ultraface_rfb_320/model.onnx")
        frames = pixels + bytes(len(pixels)) + pixels
        first, blank, again = self.output("detect", model, 512, 512, given=frames).splitlines()
        for found, wanted in zip(first.split(), (179, 63, 269, 173), strict=True):
            self.assertAlmostEqual(int(found), wanted, delta=1)
        self.assertEqual((blank, again), (b"", first))

    def test_the_audio_callback_carries_its_state_from_block_to_block(self):
        generator = random.Random(1)
        samples = array("f", (generator.randint(-999, 999) for _ in range(13_001)))
        want = array("f", samples)
        for at in range(4000, len(want)):
            want[at] += want[at - 4000] / 2
        self.assertTrue(self.output("audio", given=samples.tobytes()) == want.tobytes())

    def test_the_eager_loop_moves_a_glider_and_takes_no_more_memory_over_time(self):
        *start, _ = self.output("life", 0).decode().splitlines()
        self.assertEqual("".join(start).count("#"), 5)
        # A glider moves one cell down and right in 4 generations, and round the torus in 128.
        moved = [row[-1] + row[:-1] for row in start[-1:] + start[:-1]]
        *board, memory = self.output("life", 4).decode().splitlines()
        self.assertEqual(board, moved)
        self.assertEqual(self.output("life", 4 + 128 * 20).decode().splitlines(), [*moved, memory])

    def test_generating_continues_the_prompt(self):
        tokens = [3, 9, 7]
        for _ in range(40):
            tokens.append(decoder_choice(tokens))
        with tempfile.NamedTemporaryFile() as model:
            model.write(decoder_model())
            model.flush()
            new_tokens = self.output("generate", model.name, 40, *tokens[:3]).split()
            self.assertEqual(list(map(int, new_tokens)), tokens[3:])
            self.assertIn(b"whole number", run("generate", model.name, 1, "3x").stderr)
        self.assertIn(b"'logits'", run("generate", MODEL, 1, 3).stderr)

    def check_flips(self, output):
        self.assertEqual(
            output.decode().splitlines(),
            [
                "u8[2,3,1] {{{3}, {2}, {1}}, {{6}, {5}, {4}}}",
                "u8[3,1,2] {{{5, 6}}, {{3, 4}}, {{1, 2}}}",
                "u8[2,2,1] {{{4}, {3}}, {{2}, {1}}}",
            ],
        )

    def test_the_ragged_flip_on_the_cpu(self):
        self.check_flips(self.output("ragged_flip", "cpu"))

    @unittest.skipUnless(os.environ.get("HAS_OPENCL") == "true", "this build has no OpenCL")
    def test_the_ragged_flip_on_opencl(self):
        self.check_flips(self.output("ragged_flip", "opencl", CACHE))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
