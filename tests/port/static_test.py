"""Links a fully static program with the command in docs/cross-compiling.md, and runs it.

The argument is libweft.a.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/cross-compiling.md").read_text()


class Static(unittest.TestCase):
    def run_static(self, source, *arguments):
        (command,) = re.findall(r"^cc (-static .*)", PAGE, re.M)
        links = {
            "main.c": ROOT / source,
            "include": ROOT / "include",
            "build-minimal": Path(sys.argv[1]).resolve().parent,
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, target in links.items():
                Path(folder, name).symlink_to(target)
            compiler = shlex.split(os.environ["COMPILER"])
            # A warning would be glibc's, that a function needs shared libraries after all.
            strict = "-Wl,--fatal-warnings"
            subprocess.run([*compiler, *shlex.split(command), strict], cwd=folder, check=True)
            program = Path(folder, "app")
            segments = subprocess.check_output(["readelf", "--segments", program], text=True)
            self.assertNotRegex(segments, "INTERP|DYNAMIC")
            emulator = shlex.split(os.environ.get("MESON_EXE_WRAPPER", ""))
            return subprocess.check_output([*emulator, program, *arguments], text=True)

    def test_a_recorded_model_runs_on_threads(self):
        output = self.run_static("tests/port/recorded.c", os.environ["SIMD"])
        self.assertIn("3 threads: 0 wrong", output)

    if os.environ["HAS_ONNX"] == "1":

        def test_an_onnx_file_runs(self):
            model = ROOT / "examples/fashion_mnist/model.onnx"
            self.assertEqual(self.run_static("examples/minimal.c", model), "trousers\n")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
