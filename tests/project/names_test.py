"""Meson puts a program's folder on its neighbours' include path, where it could hide a header."""

import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("bench", "examples", "tests", "tools")


def is_standard_header(name):
    probe = f"#if !__has_include(<{name}>)\n#error\n#endif\n"
    command = ["c++", "-std=c++20", "-E", "-x", "c++", "-"]
    return subprocess.run(command, input=probe, text=True, capture_output=True).returncode == 0


class Names(unittest.TestCase):
    def test_no_program_is_named_like_a_standard_header(self):
        self.assertTrue(is_standard_header("limits"))
        scripts = [path for folder in FOLDERS for path in (ROOT / folder).rglob("meson.build")]
        text = "".join(path.read_text() for path in scripts)
        names = set(re.findall(r"executable\(\s*'(\w+)',", text))
        self.assertIn("model_limits", names)
        self.assertEqual([name for name in names if is_standard_header(name)], [])


if __name__ == "__main__":
    unittest.main()
