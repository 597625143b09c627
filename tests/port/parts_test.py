"""Each conformance case and real model does with only its own parts what it does with all.

The argument is run_cases, of a build with parts_at_run_time.h.
"""

import os
import re
import subprocess
import sys
import unittest
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools/trim"))
from parts import needs_of_model, with_all_needs  # noqa: E402

FOLDERS = [*Path("/usr/share/libonnx-testdata/data").glob("*")]
if models := os.environ.get("WEFT_TEST_MODELS"):
    FOLDERS.append(Path(models))
CASES = [path.parent for folder in FOLDERS for path in sorted(folder.glob("*/model.onnx"))]


def outcomes(cases, parts=None):
    limits = {} if parts is None else {"WEFT_TEST_PARTS": ",".join(parts)}
    lines = subprocess.check_output([sys.argv[1], *cases], env=os.environ | limits, text=True)
    return dict(zip(cases, lines.splitlines(), strict=True))


class Parts(unittest.TestCase):
    def test_no_case_misses_a_part(self):
        right = [case for case, outcome in outcomes(CASES).items() if outcome == "right"]
        self.assertGreater(len(right), 800)
        groups = defaultdict(list)
        for case in right:
            groups[frozenset(with_all_needs(needs_of_model(case / "model.onnx")))].append(case)
        faults = [
            f"{case.name}: {outcome}"
            for parts, cases in groups.items()
            for case, outcome in outcomes(cases, parts).items()
            if outcome != "right" and not re.search("bernoulli|training_dropout", case.name)
        ]
        self.assertFalse(faults, "\n".join(["", *faults]))

    def test_a_missing_part_is_noticed_and_named(self):
        case = next(case for case in CASES if case.name == "test_basic_conv_with_padding")
        outcome = outcomes([case], with_all_needs({"Relu"}))[case]
        self.assertRegex(outcome, "the part conv was left out .* -Dmodels")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
