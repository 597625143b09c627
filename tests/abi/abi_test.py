"""The interface keeps what its baseline has, and the comparison sees each kind of break."""

import os
import re
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

import abi

LIBRARY = Path(os.environ["LIBRARY"])
COMMAND = os.environ.get("COMMAND")

needs_abigail = unittest.skipUnless(shutil.which("abidiff"), "abidiff is not installed")


class Edited(unittest.TestCase):
    """Each test has its own copy of the headers and of the list of exports."""

    def setUp(self):
        self.include = Path(self.enterContext(tempfile.TemporaryDirectory())) / "include"
        shutil.copytree(abi.INCLUDE, self.include)
        self.library = abi.Library.read(LIBRARY)

    def edit(self, pattern, replacement):
        header = self.include / "weft/weft.h"
        text, count = re.subn(pattern, replacement, header.read_text(), count=1, flags=re.S)
        self.assertEqual(count, 1, pattern)
        header.write_text(text)


@needs_abigail
class Baseline(unittest.TestCase):
    @unittest.skipUnless(struct.calcsize("P") == 8, "the baseline is for 64-bit pointers")
    def test_the_library_keeps_its_interface(self):
        report = abi.breaks(abi.BASELINE.read_text(), abi.INCLUDE, abi.Library.read(LIBRARY))
        self.assertFalse(report, report)

    def test_the_baseline_names_no_path(self):
        self.assertNotRegex(abi.BASELINE.read_text(), r"='[^']*/")


@unittest.skipUnless(COMMAND, "the command is not built")
class Flags(unittest.TestCase):
    def test_the_command_keeps_its_flags(self):
        self.assertEqual(abi.lost_flags(abi.FLAGS_BASELINE.read_text(), COMMAND), [])

    def test_a_lost_flag_is_seen(self):
        baseline = "run --top\nrun -i\nrun --bottom\ndevices --top\n"
        self.assertEqual(abi.lost_flags(baseline, COMMAND), ["devices --top", "run --bottom"])


@needs_abigail
class Comparison(Edited):
    @classmethod
    def setUpClass(cls):
        cls.baseline = abi.describe(abi.INCLUDE, abi.Library.read(LIBRARY))

    def report(self):
        return abi.breaks(self.baseline, self.include, self.library)

    def check_break(self, pattern, replacement, named):
        self.edit(pattern, replacement)
        self.assertIn(named, self.report())

    def append_field(self):
        self.edit(r"(?=} weft_lrn_options;)", "int64_t appended;")

    def append_function(self, version):
        self.edit(r"(?<=#define WEFT_VERSION_MAJOR )\d+(.*?MINOR )\d+", r"90\g<1>1")
        self.edit(r"(?=WEFT_API const char\* weft_version)", "WEFT_API int weft_appended(int x);")
        self.library.versions["weft_appended"] = version

    def test_a_function_that_is_no_longer_exported(self):
        del self.library.versions["weft_matmul"]
        self.assertIn("weft_matmul", self.report())

    def test_a_function_that_is_no_longer_declared(self):
        self.check_break(r"WEFT_API [^;(]*weft_matmul\([^;]*;", "", "weft_matmul")

    def test_another_symbol_version(self):
        self.library.versions["weft_matmul"] = "weft_90.1"
        self.assertIn("weft_matmul", self.report())

    def test_another_soname(self):
        self.library.soname = "libweft.so.1"
        self.assertIn("libweft.so.1", self.report())

    def test_another_parameter_type(self):
        self.check_break("float slope", "double slope", "weft_leaky_relu")

    def test_one_more_parameter(self):
        self.check_break("float slope", "float slope, int more", "weft_leaky_relu")

    def test_a_lost_const(self):
        self.check_break(r"(?<=weft_tensor_rank\()const ", "", "weft_tensor_rank")

    def test_another_return_type(self):
        self.check_break("size_t weft_tensor_rank", "int weft_tensor_rank", "weft_tensor_rank")

    def test_another_callback_type(self):
        self.check_break(r"(?<=weft_log_fn\)\()", "int level, ", "weft_log_fn")

    def test_another_field_type_of_the_same_size(self):
        self.check_break("float beta;", "int32_t beta;", "beta")

    def test_a_field_type_that_differs_only_on_32_bit_systems(self):
        self.check_break("size_t output_count;", "uint64_t output_count;", "output_count")

    def test_a_renamed_field(self):
        self.check_break("float beta;", "float gamma;", "gamma")

    def test_swapped_fields(self):
        self.check_break(r"(int64_t below;)\s*(int64_t above;)", r"\2 \1", "below")

    def test_an_inserted_field(self):
        self.check_break("int64_t below;", "int64_t inserted; int64_t below;", "weft_lrn_options")

    def test_a_removed_last_field(self):
        self.check_break("uint64_t step_count;", "", "step_count")

    def test_a_longer_last_field(self):
        self.check_break(r"char features\[256\]", "char features[512]", "features")

    def test_a_changed_field_beside_an_appended_one(self):
        self.append_field()
        self.check_break("float beta;", "int32_t beta;", "beta")

    def test_a_changed_constant(self):
        self.check_break("WEFT_GELU = 33", "WEFT_GELU = 99", "WEFT_GELU_is_33")

    def test_a_constant_of_an_enum_without_a_typedef(self):
        self.check_break("WEFT_DIM_KEEP = -2", "WEFT_DIM_KEEP = 2", "WEFT_DIM_KEEP_is_minus_2")

    def test_swapped_constants(self):
        self.check_break("NHWC = 0, WEFT_NCHW = 1", "NHWC = 1, WEFT_NCHW = 0", "WEFT_NHWC_is_0")

    def test_a_removed_constant(self):
        self.check_break("WEFT_GELU = 33,", "", "WEFT_GELU_is_33")

    def test_a_changed_macro(self):
        self.check_break("WEFT_MAX_RANK 8", "WEFT_MAX_RANK 9", "WEFT_MAX_RANK_is_8")

    def test_a_new_function_under_an_old_version(self):
        self.append_function("weft_0.1")
        self.assertIn("weft_appended is new: list it under weft_90.1", self.report())

    def test_a_function_may_be_added(self):
        self.append_function("weft_90.1")
        self.assertEqual(self.report(), "")

    def test_a_constant_may_be_added(self):
        self.edit("WEFT_NOT = 37", "WEFT_NOT = 37, WEFT_APPENDED = 99")
        self.assertEqual(self.report(), "")

    def test_a_field_may_be_appended(self):
        self.append_field()
        self.assertEqual(self.report(), "")

    def test_a_reserved_field_may_be_put_to_use(self):
        self.edit(r"(float beta;\s*)uint32_t reserved;", r"\1 float gamma;")
        self.assertEqual(self.report(), "")


class Structs(Edited):
    # 64-bit fields lie on 8 bytes, but on 4 on 32-bit x86; -malign-double lays out as 32-bit Arm.
    LAYOUTS = [["-m64"], ["-m32"], ["-m32", "-malign-double"]]

    def struct_names(self):
        names = re.findall(r"struct (weft_\w+)\s*{", abi.preprocess(self.include))
        self.assertIn("weft_context_options", names)
        return names

    def padded_layouts(self):
        if os.uname().machine != "x86_64":
            self.skipTest("only an x86 compiler has all of these layouts")
        uses = "".join(f"char {name}_bytes[sizeof({name})];" for name in self.struct_names())
        source = abi.include_lines(self.include) + uses
        check = [*abi.CC, f"-I{self.include}", "-fsyntax-only", "-Wpadded", "-xc", "-"]
        padded = []
        for layout in self.LAYOUTS:
            warnings = abi.run(*check, *layout, input=source, stderr=subprocess.STDOUT)
            if "-Wpadded" in warnings:
                padded.append(layout)
        return padded

    def test_no_struct_has_padding(self):
        self.assertEqual(self.padded_layouts(), [])

    def test_padding_on_64_bit_systems_is_seen(self):
        self.edit("int32_t read_only;", "")
        self.assertEqual(self.padded_layouts(), [["-m64"]])

    def test_padding_on_32_bit_arm_is_seen(self):
        self.edit(r"(?=} weft_lrn_options;)", "void* odd_pointer;")
        self.assertEqual(self.padded_layouts(), [["-m32", "-malign-double"]])

    def test_each_struct_is_passed_at_its_older_sizes(self):
        tests = (abi.HERE / "struct_size_test.cc").read_text()
        tested = re.findall(r"check_(?:option|info)_sizes<(\w+)>", tests)
        # The first two never grow, and a caller never makes the third.
        others = {"weft_attribute", "weft_operand", "weft_op_call"}
        self.assertEqual(set(self.struct_names()) - set(tested), others)


if __name__ == "__main__":
    unittest.main()
