"""The checks of includes and names, the totals of tools/test, the package set-up and the wraps."""

import configparser
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run_on_files(script, files):
    """Runs a script on a folder that holds `files`, and gives its status and its lines."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        command = [sys.executable, ROOT / script, folder]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.returncode, (result.stdout + result.stderr).splitlines()


class IncludeCheck(unittest.TestCase):
    HEADERS = ["src/core/a.h", "src/ops/a.h", "src/cpu/a.h", "include/weft/weft.h", "tests/a.h"]

    def check(self, source, line):
        files = dict.fromkeys(self.HEADERS, "") | {source: f"// A source.\n{line}\n"}
        return run_on_files(".ci/check_includes.py", files)

    def test_accepts_own_lower_and_system_headers(self):
        for source, line in [
            ("src/ops/b.cc", '#include "src/core/a.h"'),
            ("src/ops/b.cc", '#include "a.h"'),
            ("src/cpu/conv/b.cc", "#include <hwy/highway.h>"),
            ("tools/cli/b.cc", "#include <weft/weft.h>"),
            ("tests/b.cc", '#include "src/cpu/a.h"'),
        ]:
            self.assertEqual(self.check(source, line), (0, []), line)

    def test_refuses_a_forbidden_header_however_it_is_spelled(self):
        for line in [
            '#include "src/ops/a.h"',
            "#include <src/ops/a.h>",
            '#  include "../../ops/a.h"',
            '#include "src/cpu/../ops/a.h"',
            '#define HWY_TARGET_INCLUDE "src/ops/a.h"',
        ]:
            message = "src/cpu/conv/b.cc:2: src/cpu may not include src/ops/a.h"
            self.assertEqual(self.check("src/cpu/conv/b.cc", line), (1, [message]), line)

    def test_keeps_the_public_and_the_private_side_apart(self):
        for source, line in [
            ("tools/cli/b.cc", '#include "src/core/a.h"'),
            ("examples/b.c", '#include "opencl/generated.h"'),
            ("include/weft/b.h", '#include "../../src/core/a.h"'),
            ("src/core/b.cc", "#include <weft/weft.h>"),
            ("capi/b.cc", '#include "tests/a.h"'),
        ]:
            status, lines = self.check(source, line)
            self.assertEqual(status, 1, line)
            self.assertIn("may not include", lines[0])

    def test_refuses_a_folder_without_a_rule_and_an_empty_tree(self):
        self.assertEqual(self.check("src/new/b.cc", "")[0], 1)
        self.assertEqual(run_on_files(".ci/check_includes.py", {})[0], 1)


class LocalNameCheck(unittest.TestCase):
    def check(self, other_path, other_code):
        sources = {"src/ops/a.cc": "int twice(int x) { return 2 * x; }", other_path: other_code}
        block = "namespace {{\n\n{}\n\n}}  // namespace\n"
        files = {path: block.format(code) for path, code in sources.items()}
        return run_on_files(".ci/check_local_names.py", files)

    def test_refuses_an_overload_in_a_neighbour(self):
        message = "src/ops: twice is a file-local function of a.cc and of b.cc"
        for code in [
            "double twice(double x) { return 2 * x; }",
            "template <class T>\nconst std::pair<T, T>& twice(T x,\n    int y) {\n}",
        ]:
            self.assertEqual(self.check("src/ops/b.cc", code), (1, [message]), code)

    def test_accepts_methods_calls_and_other_folders(self):
        for path, code in [
            ("src/ir/b.cc", "double twice(double x);"),
            ("src/ops/b.cc", "struct A {\n  int twice();\n};\nint A::twice() { return 2; }"),
            ("src/ops/b.cc", "const int kFour = twice(2);"),
        ]:
            self.assertEqual(self.check(path, code), (0, []), code)


def doctest_output(passed, failed):
    return (
        f"[doctest] test cases: {passed + failed} | {passed} passed |  {failed} failed | 9 skipped"
    )


class TestTotals(unittest.TestCase):
    def totals(self, *programs):
        lines = [json.dumps({"result": result, "stdout": text}) for result, text in programs]
        return run_on_files("tools/test_totals.py", {"testlog-quick.json": "\n".join(lines)})

    def test_adds_up_cases_of_every_kind_of_program(self):
        programs = [("OK", doctest_output(12, 0)), ("OK", "Ran 3 tests in 1s\n\nOK"), ("OK", "")]
        self.assertEqual(self.totals(*programs), (0, ["16 passed, 0 failed"]))

    def test_counts_failed_cases(self):
        python = "Ran 5 tests in 1s\n\nFAILED (failures=1, errors=2)"
        result = self.totals(("FAIL", doctest_output(4, 2)), ("FAIL", python))
        self.assertEqual(result, (1, ["6 passed, 5 failed"]))

    def test_adds_up_every_program_that_cargo_runs(self):
        cargo = (
            "test a ... ok\ntest result: ok. 3 passed; 0 failed; 1 ignored; 0 measured\n"
            "test result: FAILED. 4 passed; 2 failed; 0 ignored; 0 measured\n"
        )
        self.assertEqual(self.totals(("FAIL", cargo)), (1, ["7 passed, 2 failed, 1 skipped"]))

    def test_counts_the_tests_of_go_but_not_their_subtests(self):
        go = (
            "=== RUN   TestA\n--- PASS: TestA (0.00s)\n    --- PASS: TestA/part (0.00s)\n"
            "--- PASS: ExampleB (0.00s)\n--- SKIP: TestC (0.00s)\n--- FAIL: TestD (0.00s)\nFAIL\n"
        )
        self.assertEqual(self.totals(("FAIL", go)), (1, ["2 passed, 1 failed, 1 skipped"]))

    def test_a_crash_or_a_timeout_is_a_failure_whatever_was_printed(self):
        result = self.totals(("FAIL", ""), ("TIMEOUT", None), ("FAIL", doctest_output(3, 0)))
        self.assertEqual(result, (1, ["3 passed, 3 failed"]))

    def test_shows_skipped_cases_and_does_not_count_them_as_passed(self):
        result = self.totals(("OK", "SKIPPED: no models\n" + doctest_output(3, 0)), ("SKIP", ""))
        self.assertEqual(result, (0, ["SKIPPED: no models", "2 passed, 0 failed, 2 skipped"]))

    def test_no_test_at_all_is_a_failure(self):
        status, lines = self.totals()
        self.assertEqual((status, lines[-1]), (1, "0 passed, 1 failed"))


class PackageSetUp(unittest.TestCase):
    def set_up(self, script, missing):
        """Runs shell code with stand-ins for the package tools, which lack `missing`."""
        stand_ins = {
            "dpkg-query": f'case " {missing} " in *" $4 "*) exit 1;; esac; echo installed',
            "apt-get": 'echo "apt-get $*"',
            "sudo": '"$@"',
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, body in stand_ins.items():
                Path(folder, name).write_text(f"#!/bin/sh\n{body}\n")
                Path(folder, name).chmod(0o755)
            return subprocess.check_output(
                ["bash", "-euc", f'source "$0"; {script}', ROOT / "tools/setup.sh"],
                env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"},
                cwd=folder,
                text=True,
            )

    def test_installs_and_names_only_what_is_missing(self):
        script = "is_debian_12() { true; }; require_groups build"
        self.assertEqual(self.set_up(script, "oclgrind"), "")
        lines = self.set_up(script, "meson libhwy-dev oclgrind").splitlines()
        self.assertEqual(lines[0], "Installing Debian packages: libhwy-dev meson")
        self.assertRegex(lines[-1], r"^apt-get install .*recommends libhwy-dev meson$")

    def test_only_lists_the_needs_on_another_system(self):
        output = self.set_up("is_debian_12() { false; }; require_groups build", "meson")
        self.assertIn("Highway", output)
        self.assertNotIn("apt-get", output)


class Wraps(unittest.TestCase):
    def test_each_pins_a_hash_or_a_commit(self):
        paths = sorted(ROOT.glob("subprojects/*.wrap"))
        self.assertTrue(paths)
        for path in paths:
            wrap = configparser.ConfigParser(interpolation=None)
            wrap.read_string(path.read_text())
            if "wrap-file" in wrap:
                self.assertRegex(wrap["wrap-file"]["source_hash"], r"^[0-9a-f]{64}$", path.name)
            else:
                self.assertRegex(wrap["wrap-git"]["revision"], r"^[0-9a-f]{40}$", path.name)


if __name__ == "__main__":
    unittest.main()
