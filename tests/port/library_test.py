"""The shared library's size once it is stripped, and what it exports."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = os.environ["LIBRARY"]


class Library(unittest.TestCase):
    def test_it_is_within_its_limit(self):
        with tempfile.TemporaryDirectory() as folder:
            stripped = Path(folder, "libweft.so")
            subprocess.run([os.environ["STRIP"], "-o", stripped, LIBRARY], check=True)
            size = stripped.stat().st_size
        print(f"The stripped library has {size} bytes.")
        self.assertLessEqual(size, int(os.environ["LIMIT_BYTES"]))

    def test_it_starts_without_an_opencl_loader(self):
        needed = subprocess.check_output(["readelf", "--dynamic", LIBRARY], text=True)
        self.assertIn("libstdc++", needed)
        self.assertEqual("libOpenCL" in needed, os.environ["LINKS_OPENCL"] == "true")

    def test_it_exports_the_functions_of_the_headers_and_nothing_else(self):
        headers = "".join(path.read_text() for path in (ROOT / "include/weft").glob("*.h"))
        declared = set(re.findall(r"^WEFT_API [^;(]*?(\w+)\(", headers, re.M))
        table = subprocess.check_output(["readelf", "--dyn-syms", "--wide", LIBRARY], text=True)
        # A version's own name is in the section ABS, and an import in UND.
        exported = set(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\w+)", table))
        self.assertIn("weft_version", declared)
        self.assertEqual(exported, declared)


if __name__ == "__main__":
    unittest.main()
