"""The code of docs/python.md runs, in order, as one program."""

import os
import re
import unittest
from pathlib import Path

import weft
from support import FOLDER, Case, decoder, saved

PAGE = Path(__file__).parents[3] / "docs/python.md"


class Manual(Case):
    def test_its_code_runs(self):
        recording = weft.Recording()
        image = recording.input("image", "float32", [1, 3, 224, 224])
        saved(recording.compile({"scores": weft.ops.mean(image, (2, 3))}), "resnet18.onnx")
        decoder()
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(FOLDER.name)
        names = {"print": lambda *values: None}
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S)), names)
        self.assertEqual(len(names["tokens"]), 23)
        self.assertLess(names["last_loss"], 0.5)


if __name__ == "__main__":
    unittest.main()
