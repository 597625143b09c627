"""Checks that the fault tests leave nothing out: coverage_test.py LIBRARY"""

import re
import shutil
import subprocess
import sys
import unittest
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def matches(pattern: str, paths: Iterable[Path]) -> set[str]:
    return {name for path in paths for name in re.findall(pattern, path.read_text())}


class Coverage(unittest.TestCase):
    library: str

    def test_every_c_function_gets_wrong_arguments(self) -> None:
        declared = matches(r"\nWEFT_API [^(;]*\b(weft_\w+)\(", ROOT.glob("include/weft/*.h"))
        rows = matches(r"\bTRY\w*\([^;]*;", [ROOT / "tests/faults/arguments_test.cc"])
        self.assertIn("weft_minimize", declared)
        self.assertEqual(declared - set(re.findall(r"\b(weft_\w+)\(", "".join(rows))), set())

    def test_every_opencl_function_passes_the_spy(self) -> None:
        sources = [*ROOT.glob("opencl/*.cc"), *ROOT.glob("opencl/*.h"), *ROOT.glob("capi/*.cc")]
        used = matches(r"\bcl([A-Z]\w+)\b(?!\.\.\.)", sources)
        spied = matches(
            r"(?m)^SPY_ON\w*\((?:[\w*]+, )?cl([A-Z]\w+)", [ROOT / "tests/opencl/spy.cc"]
        )
        self.assertIn("Finish", used)
        self.assertEqual(used - spied, set())

    def test_no_local_static_can_hang_the_child_of_a_fork(self) -> None:
        """Use Lazy from src/os/fork_safe.h instead. A child never gets as far as OpenCL's."""
        if shutil.which("nm") is None:
            print("SKIPPED: local statics, because nm is not installed")
            return
        symbols = subprocess.check_output(["nm", "--demangle", self.library], text=True)
        guarded = re.findall(r"guard variable for (weft.*)", symbols)
        self.assertEqual([name for name in guarded if not name.startswith("weft::opencl::")], [])


if __name__ == "__main__":
    Coverage.library = sys.argv.pop(1)
    unittest.main()
