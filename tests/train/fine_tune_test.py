"""examples/fine_tune, on folders of drawn images. The weft command runs what it saves."""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/cli"))
import formats  # noqa: E402

FASHION_MODEL = ROOT / "examples/fashion_mnist/model.onnx"
JPEG = ROOT / "tests/cli/data/baseline.jpg"
PATTERNS = {
    "columns": lambda x, y: x % 2,
    "rows": lambda x, y: y % 2,
    "squares, größer": lambda x, y: (x + y) % 2,
}


def run(program, *arguments):
    command = [os.environ[program], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class FineTune(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.images = self.folder / "images"
        self.output = self.folder / "tuned.onnx"
        self.random = random.Random(1)

    def add_image(self, label, index, pixel_at):
        """Each has its own size, and noise."""
        width, height = (self.random.randint(24, 40) for _ in range(2))
        rows = [
            [[c + self.random.randint(0, 50) for c in pixel_at(x, y)] for x in range(width)]
            for y in range(height)
        ]
        path = self.images / label / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(formats.png(rows))

    def add_patterns(self, count):
        for label, pattern in PATTERNS.items():
            for index in range(count):
                size = self.random.randint(3, 6)
                self.add_image(
                    label, index, lambda x, y, p=pattern, n=size: [200 * p(x // n, y // n)]
                )

    def tune(self, model, *options):
        """Gives the last epoch's loss, and its count of right and of all held-out images."""
        result = run("FINE_TUNE", *options, model, self.images, self.output)
        self.assertEqual(result.returncode, 0, result.stderr)
        loss, right, total = re.findall(r"loss ([\d.]+), (\d+) of (\d+) held", result.stdout)[-1]
        return float(loss), int(right), int(total)

    def class_of(self, image, *options):
        labels = self.folder / "labels.txt"
        labels.write_text("\n".join(sorted(p.name for p in self.images.glob("[!.]*/"))))
        result = run(
            "WEFT", "run", self.output, "-i", image, "--labels", labels, "--top", "1", *options
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def check_refused(self, words, *arguments, code=1):
        result = run("FINE_TUNE", *arguments, self.images, self.output)
        self.assertEqual(result.returncode, code, result.stderr)
        self.assertIn(words, result.stderr)
        self.assertFalse(self.output.exists())

    def test_trains_a_head_on_an_inner_value_and_then_the_body_too(self):
        self.add_patterns(20)
        (self.images / "rows/notes.txt").write_text("passed over")
        (self.images / ".hidden").mkdir()
        options = ["-f", "MaxPool_8", "-e", "15", "-r", "0.005"]
        head_loss, right, total = self.tune(FASHION_MODEL, *options)
        self.assertEqual(total, 12)
        self.assertGreaterEqual(right, 11)
        body_loss, right, _ = self.tune(FASHION_MODEL, *options, "-w", "*")
        self.assertGreaterEqual(right, 11)
        self.assertLess(body_loss, head_loss / 2)
        for label in PATTERNS:
            self.assertIn(label, self.class_of(self.images / label / "0.png"))

    def test_takes_colour_images_jpeg_and_a_fixed_batch(self):
        model = self.folder / "identity.onnx"
        model.write_bytes(formats.identity_model(shape=[1, 3, 8, 8]))
        for index in range(5):
            self.add_image("blue", index, lambda x, y: [0, 0, 200])
            self.add_image("red", index, lambda x, y: [200, 0, 0])
        shutil.copy(JPEG, self.images / "red/z.jpg")
        self.assertEqual(self.tune(model)[1:], (2, 2))
        for label in ("blue", "red"):
            self.assertIn(label, self.class_of(self.images / label / "0.png", "--imagenet"))

    def weights_from(self, image):
        """The file that one step on this image saves, which tells any change in its pixels."""
        (self.images / "rows/0.png").write_bytes(image)
        self.tune(FASHION_MODEL, "-f", "MaxPool_8", "-e", "1")
        return self.output.read_bytes()

    def test_every_form_of_an_image_trains_alike(self):
        self.add_patterns(1)
        grey = [[(x * 20 + y,) for x in range(11)] for y in range(9)]
        columns = [list(column) for column in zip(*grey, strict=True)]
        expected = self.weights_from(formats.png(grey))
        self.assertNotEqual(self.weights_from(formats.png(columns)), expected)
        forms = [
            formats.png(grey, interlaced=True),
            formats.png(grey, palette=[(i, i, i) for i in range(256)], chunks=[(b"tRNS", b"\0")]),
            formats.png([[(*pixel * 3, 7) for pixel in row] for row in grey]),
            formats.png([[(pixel[0] * 257,) for pixel in row] for row in grey], 16),
            formats.png(grey, chunks=[(b"gAMA", (100_000).to_bytes(4, "big"))]),
        ]
        # How each orientation from 1 to 8 stores it: the steps through rows and through columns.
        for orientation, (down, across) in enumerate([(1, 1), (1, -1), (-1, -1), (-1, 1)] * 2, 1):
            rows = grey if orientation < 5 else columns
            if orientation in (6, 8):
                down, across = across, down
            stored = [row[::across] for row in rows[::down]]
            forms.append(formats.png(stored, chunks=[(b"eXIf", formats.exif(orientation))]))
        for index, form in enumerate(forms):
            self.assertTrue(self.weights_from(form) == expected, index)

    def test_jpeg_is_decoded_as_the_command_decodes_it(self):
        self.add_patterns(1)
        (self.folder / "same.onnx").write_bytes(formats.identity_model("u8", [16, 16, 3]))
        forms = [JPEG.with_stem(name).read_bytes() for name in ("progressive", "cmyk", "grey")]
        for form in [*forms, formats.jpeg_with_exif(JPEG.read_bytes(), formats.exif(6, "<"))]:
            expected = self.weights_from(form)
            arguments = ["-i", self.images / "rows/0.png", "-o", self.folder]
            self.assertEqual(run("WEFT", "run", self.folder / "same.onnx", *arguments).stderr, "")
            samples = formats.parse_npy((self.folder / "output_0.npy").read_bytes())[2]
            rows = [[samples[y * 48 + x * 3 :][:3] for x in range(16)] for y in range(16)]
            self.assertTrue(self.weights_from(formats.png(rows)) == expected)

    def test_says_which_files_it_passes_over(self):
        self.add_patterns(1)
        (self.images / "rows/webp.jpg").write_bytes(b"RIFF\0\0\0\0WEBP")
        result = run("FINE_TUNE", "-e", "1", FASHION_MODEL, self.images, self.output)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("webp.jpg: passed over", result.stderr)

    def test_refuses_an_output_that_it_cannot_write_before_it_trains(self):
        self.add_patterns(1)
        before = sorted(self.folder.iterdir())
        for output in (self.folder / "no/x.onnx", self.folder, self.folder / ("x" * 300), ""):
            result = run("FINE_TUNE", FASHION_MODEL, self.images, output)
            self.assertEqual(result.returncode, 1)
            self.assertIn(f"cannot write '{output}'", result.stderr)
            self.assertNotIn("epoch", result.stdout)
        self.tune(FASHION_MODEL, "-e", "1")
        self.assertEqual(sorted(self.folder.iterdir()), sorted([*before, self.output]))

    def test_says_what_is_wrong(self):
        self.check_refused(str(self.images), FASHION_MODEL)
        self.add_image("only", 0, lambda x, y: [0])
        self.check_refused("two or more classes", FASHION_MODEL)
        self.add_patterns(1)
        self.check_refused("'nothing'", "-f", "nothing", FASHION_MODEL)
        self.check_refused("'nothing*'", "-w", "nothing*", FASHION_MODEL)
        self.check_refused("usage", "-e", "0", FASHION_MODEL, code=2)
        self.check_refused("usage", "-r", "nan", FASHION_MODEL, code=2)
        (self.folder / "vector.onnx").write_bytes(formats.identity_model(shape=[4]))
        self.check_refused("[N,C,H,W]", self.folder / "vector.onnx")
        for source in (JPEG, self.images / "rows/0.png"):
            whole = source.read_bytes()
            (self.images / "rows/cut").write_bytes(whole[: len(whole) * 2 // 3])
            self.check_refused("rows/cut", FASHION_MODEL)
        (self.images / "empty").mkdir()
        self.check_refused("empty: it holds no", FASHION_MODEL)


if __name__ == "__main__":
    unittest.main()
