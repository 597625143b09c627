"""Published packages give the same answers on weft as on ONNX Runtime, and the demos work."""

import os
import subprocess
import sys
import tempfile
import unittest
import wave
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))
from applications.running import NAMES, RUNTIMES, Applications, difference  # noqa: E402

TORCH = """
import numpy, torch, weft
x = torch.arange(6.0).reshape(2, 3).T.bfloat16()
seen = weft.from_dlpack(x)
x += 1
back = torch.from_dlpack(seen * 2)
assert back.dtype == torch.bfloat16 and torch.equal(back, 2 * x)
assert torch.from_dlpack(seen).data_ptr() == x.data_ptr()
recording = weft.Recording()
model = recording.compile(-recording.input("x", "float32", [3, 2]))
assert torch.equal(torch.from_dlpack(model(x.float())), -x.float())
"""


def demo(*arguments, **options):
    command = [ROOT / "tools/demo", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


class Published(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.applications = Applications()

    def test_each_gives_the_same_answer(self):
        for name in NAMES:
            with self.subTest(name):
                own, peer = (self.applications.run(name, side)["answer"] for side in RUNTIMES)
                self.assertGreater(len(peer), 3)
                self.assertEqual(difference(own, peer), "")

    def test_a_difference_is_found(self):
        self.assertEqual(difference([[0.5, "a", 1]], [[0.501, "a", 1]]), "")
        for other in (
            [0.51, "a", 1],
            [0.5, "b", 1],
            [0.5, "a", 2],
            [0.5, "a"],
            [float("nan"), "a", 1],
        ):
            self.assertIn("[0]", difference([[0.5, "a", 1]], [other]))

    def test_dlpack_goes_both_ways_with_pytorch(self):
        subprocess.run([self.applications.python, "-c", TORCH], check=True, cwd="/")

    def test_the_chat_answers(self):
        done = demo("chat", input="What is the capital of France?\n")
        self.assertRegex(done.stdout, r"(?s)Paris.*\[\d+ tokens, \d+ a second\]", done.stderr)

    def test_a_long_recording_is_written_down(self):
        story = self.applications.folder / "story.wav"
        with wave.open(str(story)) as file:
            self.assertGreater(file.getnframes(), 30 * file.getframerate())
        done = demo(
            "transcribe", os.path.relpath(story, tempfile.gettempdir()), cwd=tempfile.gettempdir()
        )
        self.assertRegex(done.stdout, r"(?s)counted the waves.*stay the night", done.stderr)
        done = demo("transcribe", __file__)
        self.assertEqual(done.returncode, 1)
        self.assertIn("WAV, FLAC", done.stderr)


if __name__ == "__main__":
    unittest.main()
