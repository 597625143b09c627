"""The option -Dmodels: what its script finds in a file, and the words that it knows."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = ROOT / "tools/trim/parts.py"
MODEL = ROOT / "examples/fashion_mnist/model.onnx"
sys.path.insert(0, str(SCRIPT.parent))
from parts import needs_of_model, read_table  # noqa: E402


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def listed_by_weft(model):
    return run(os.environ["WEFT"], "info", "--needs", model)


class Needs(unittest.TestCase):
    def test_the_script_finds_what_weft_info_lists(self):
        models = [
            MODEL,
            *sorted(Path("/usr/share/libonnx-testdata/data").glob("*/*/model.onnx"))[::5],
        ]
        if folder := os.environ.get("WEFT_TEST_MODELS"):
            models += Path(folder).glob("*/model.onnx")
        for model in models:
            if (listed := listed_by_weft(model)).returncode == 0 or model == MODEL:
                self.assertEqual(set(listed.stdout.split()), needs_of_model(model), model)

    def test_a_list_gives_the_parts_of_its_model_however_it_was_saved(self):
        wanted = run(SCRIPT, MODEL, "camera").stdout
        self.assertIn(",conv,", wanted)
        self.assertNotIn("attention", run(SCRIPT, "Conv", "Gemm").stdout)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "my list")
            path.write_text(listed_by_weft(MODEL).stdout, "utf-8-sig", newline="\r\n")
            self.assertEqual(run(SCRIPT, path, "camera").stdout, wanted)

    def test_a_bad_entry_is_named(self):
        with tempfile.TemporaryDirectory() as folder:
            cut = Path(folder, "cut.onnx")
            cut.write_bytes(MODEL.read_bytes()[:1000])
            for entry in (str(cut), "none.onnx", "none.txt", "camra", 'Conv"', folder):
                result = run(SCRIPT, entry)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertIn(f"-Dmodels: cannot read {entry!r}", result.stderr)

    def test_the_table_and_the_code_name_the_same_parts(self):
        sources = [path for top in ("src", "capi") for path in (ROOT / top).rglob("*.[ch]*")]
        code = "".join(path.read_text() for path in sources)
        asked = re.findall(r'(?:builds|require_part|is_listed|get_within<\w+>)\("(\w+)"', code)
        for function in re.findall(r"constexpr Part part_\w+\(.*?\n}", code, re.S):
            asked += re.findall(r'return "(\w+)"', function)
        table = read_table()
        parts = {word for word in table if word.islower() and "." not in word}
        self.assertEqual(parts - set(asked), {"base", "unlisted", "i32", "i64", "bool"})
        self.assertEqual(set(asked) - parts, set())
        ops = set(re.findall(r"^\| `(.*?)`", (ROOT / "docs/onnx-ops.md").read_text(), re.M))
        self.assertEqual(set(table).union(*table.values()) - parts - ops, set())


if __name__ == "__main__":
    unittest.main()
