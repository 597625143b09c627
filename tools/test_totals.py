"""Adds up the test cases in the logs of `meson test`, whose own totals count whole programs."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

DOCTEST_TOTALS = re.compile(r"^\[doctest\] test cases:.*?(\d+) passed \| *(\d+) failed", re.M)
UNITTEST_TOTALS = re.compile(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)", re.M)
CARGO_TOTALS = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.M)
GO_CASE = re.compile(r"^--- (PASS|FAIL|SKIP): ", re.M)
SKIP_NOTICE = re.compile(r"^SKIPPED:.*", re.M)


@dataclass
class Totals:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"


def reported_totals(output: str) -> Totals | None:
    if match := DOCTEST_TOTALS.search(output):
        return Totals(int(match[1]), int(match[2]))
    if match := UNITTEST_TOTALS.search(output):
        counts = {key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", match[2])}
        failed = counts.get("failures", 0) + counts.get("errors", 0)
        skipped = counts.get("skipped", 0)
        return Totals(max(int(match[1]) - failed - skipped, 0), failed, skipped)
    if programs := CARGO_TOTALS.findall(output):
        return sum((Totals(*map(int, program)) for program in programs), Totals())
    if cases := GO_CASE.findall(output):
        return Totals(cases.count("PASS"), cases.count("FAIL"), cases.count("SKIP"))
    return None


def program_totals(result: str, output: str) -> Totals:
    """A program without totals of its own is one case. One that crashed has a failure."""
    if result == "SKIP":
        return Totals(skipped=1)
    succeeded = result in ("OK", "EXPECTEDFAIL")
    totals = reported_totals(output) or Totals(passed=int(succeeded))
    if not succeeded:
        totals.failed = max(totals.failed, 1)
    # A case that finds something missing prints a notice and returns, which counts as a pass.
    returned_early = min(len(SKIP_NOTICE.findall(output)), totals.passed)
    return Totals(totals.passed - returned_early, totals.failed, totals.skipped + returned_early)


def folder_totals(folder: Path) -> Totals:
    totals = Totals()
    for log in folder.glob("testlog*.json"):
        for line in log.read_text().splitlines():
            program = json.loads(line)
            output = f"{program.get('stdout') or ''}\n{program.get('stderr') or ''}"
            for notice in dict.fromkeys(SKIP_NOTICE.findall(output)):
                print(notice)
            totals += program_totals(program["result"], output)
    if totals.passed + totals.failed == 0:
        print(f"No test ran in {folder.parent.name}, which counts as a failure.")
        totals.failed = 1
    return totals


def main() -> int:
    totals = sum((folder_totals(Path(folder)) for folder in sys.argv[1:]), Totals())
    print(totals)
    return int(totals.failed > 0)


if __name__ == "__main__":
    sys.exit(main())
