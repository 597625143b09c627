"""weft check: finding cases, comparing values, and telling the outcomes apart."""

import json
import math
import unittest

from formats import identity_model, model, node, subtract_model, tensor_proto, value
from harness import CommandTest

INF = float("inf")
NAN = float("nan")


class Check(CommandTest):
    def add_data(self, folder, actual, expected, dtype="f32"):
        self.write(f"{folder}/input_0.pb", tensor_proto(dtype, [len(actual)], actual))
        self.write(f"{folder}/output_0.pb", tensor_proto(dtype, [len(expected)], expected))

    def add_case(self, folder, actual=(1,), expected=(1,), dtype="f32"):
        self.write(f"{folder}/model.onnx", identity_model(dtype))
        self.add_data(f"{folder}/test_data_set_0", actual, expected, dtype)
        return folder

    def add_refused_case(self, folder):
        self.add_case(folder)
        unknown = model([node("Frobnicate", ["x"], "y")], [value("x")], [value("y")])
        self.write(f"{folder}/model.onnx", unknown)

    def test_values_within_the_tolerance_pass(self):
        for dtype, actual, expected, options in [
            ("f32", [0, 1000, NAN, -INF], [9e-5, 1000.9, NAN, -INF], []),
            ("f32", [], [], []),
            ("f32", [1], [1.4], ["--atol", "0.5"]),
            ("f32", [100], [110], ["--rtol", "0.1"]),
            ("f16", [100], [100.5], []),
            ("i8", [-128], [-127], ["--atol", "1"]),
        ]:
            output = self.weft("check", self.add_case("c", actual, expected, dtype), *options)
            self.assertEqual(output, "passed  c\n1 passed, 0 wrong, 0 refused, 0 broken\n")

    def test_a_model_with_inputs_shows_what_its_precision_costs(self):
        weights = [math.sin(i * i) for i in range(256 * 128)]
        product = node("MatMul", ["x", "w"], "y")
        constants = [tensor_proto("f32", [256, 128], weights, "w")]
        self.write("m.onnx", model([product], [value("x")], [value("y")], constants))
        self.write("x.pb", tensor_proto("f32", [4, 256], [math.cos(i) for i in range(1024)]))

        def cost(*options):
            return self.weft("check", "m.onnx", "-i", "x.pb", *options)

        self.assertRegex(cost(), r"output 'y' f32\[4,128\]: error 0.0e\+00 rms.*\na run takes")
        error = json.loads(cost("--precision", "fast", "--json"))["outputs"][0]["rms_error"]
        steps = self.weft("bench", "m.onnx", "-i", "x.pb", "--precision=fast", "--profile")
        self.assertEqual(error > 0, "scaled" in steps)
        self.assertLess(error, 2e-3)

    def test_any_other_value_is_wrong(self):
        for dtype, actual, expected, options in [
            ("f32", [0], [2e-4], []),
            ("f32", [1000], [1002], []),
            ("f32", [0], [9e-5], ["--atol", "1e-5"]),
            ("f32", [NAN], [1], ["--atol", "1e30"]),
            ("f32", [1], [NAN], []),
            ("f32", [1], [INF], []),
            ("f32", [-INF], [INF], []),
            ("f32", [1, 1], [1], []),
            ("f16", [100], [102], []),
            ("i32", [10000], [10001], ["--rtol", "1"]),
            ("i64", [2**62], [2**62 + 1], []),
            ("u64", [0], [2**64 - 1], ["--atol", "1"]),
            ("bool", [1], [0], []),
        ]:
            case = self.add_case("c", actual, expected, dtype)
            self.assertIn("0 passed, 1 wrong", self.assert_fails(["check", case, *options]))

    def test_a_narrow_type_inside_the_model_gives_slack_but_not_too_much(self):
        def rounding(first, second, constant):
            nodes = [node(first, ["x", "c"], "t"), node(second, ["t", "d"], "y")]
            return model(nodes, [value("x")], [value("y")], [constant, unit])

        unit = tensor_proto("f32", [], [1], "d")
        ramp = list(range(101))
        int8 = rounding("QuantizeLinear", "DequantizeLinear", tensor_proto("f32", [], [1], "c"))
        f16 = rounding("CastLike", "CastLike", tensor_proto("f16", [], [1], "c"))
        f32 = rounding("Mul", "Mul", tensor_proto("f32", [], [1], "c"))
        for file, expected, options, passes in [
            (int8, [x + x % 2 for x in ramp], [], True),
            (int8, [5, *ramp[1:]], [], True),
            (int8, [5, *ramp[1:]], ["--atol", "1"], False),
            (int8, [15, *ramp[1:]], [], False),
            (int8, [x + 3 for x in ramp], [], False),
            (int8, [NAN, *ramp[1:]], [], False),
            (int8, [INF, *ramp[1:]], [], False),
            (f16, [x + 0.1 for x in ramp], [], True),
            (f16, [x + x % 2 for x in ramp], [], False),
            (f32, [x + 0.1 for x in ramp], [], False),
        ]:
            self.write(self.add_case("c", ramp, expected) + "/model.onnx", file)
            output, _ = self.finish(["check", "c", *options], 0 if passes else 1)
            self.assertIn("1 passed" if passes else "1 wrong", output)

    def test_an_initializer_may_be_fed_by_name(self):
        weight = tensor_proto("f32", [1], [10], "w")
        ports = [value("w"), value("x")], [value("y")]
        self.write("c/model.onnx", model([node("Sub", ["x", "w"], "y")], *ports, [weight]))
        self.add_data("c/test_data_set_0", [3], [-7])
        w = self.write("c/test_data_set_1/input_0.pb", tensor_proto("f32", [1], [1], "w"))
        x = self.write("c/test_data_set_1/input_1.pb", tensor_proto("f32", [1], [3], "x"))
        self.write("c/test_data_set_1/output_0.pb", tensor_proto("f32", [1], [2]))
        self.assertIn("1 passed", self.weft("check", "c"))
        self.assertEqual(self.outputs("c/model.onnx", "-i", f"w={w}", "-i", x), [("f32", [1], [2])])
        self.assert_fails(["run", "c/model.onnx", "-i", f"v={w}"], "no input named 'v'", "'x'")
        self.write(w, tensor_proto("f32", [1], [1], "v"))
        self.assertIn("one too many", self.assert_fails(["check", "c"]))

    def test_every_data_set_is_run_and_the_worst_value_is_named(self):
        self.add_case("c")
        self.add_data("c/test_data_set_1", [1, 2, 3], [1.5, 9, 3])
        line = "test_data_set_1: output 'y' differs in 2 of 3 values; most at [1]: 2, expected 9"
        self.assertIn(line, self.assert_fails(["check", "c"]))

    def test_another_dtype_is_wrong(self):
        self.add_case("c")
        self.write("c/test_data_set_0/output_0.pb", tensor_proto("f64", [1], [1]))
        self.assertIn("is f32[1], expected f64[1]", self.assert_fails(["check", "c"]))

    def test_stored_names_decide_the_order_of_inputs(self):
        self.write("c/model.onnx", subtract_model([1]))
        self.write("c/test_data_set_0/input_0.pb", tensor_proto("f32", [1], [2], "b"))
        self.write("c/test_data_set_0/input_1.pb", tensor_proto("f32", [1], [7], "a"))
        self.write("c/test_data_set_0/output_0.pb", tensor_proto("f32", [1], [5]))
        self.assertIn("1 passed", self.weft("check", "c"))

    def test_outcomes_are_told_apart_in_a_tree_of_cases(self):
        self.add_case("all/deeper/good")
        self.add_case("all/differs", expected=[2])
        self.add_refused_case("all/unknown")
        self.write("all/no_data/model.onnx", identity_model())
        self.add_data("all/no_model/test_data_set_0", [1], [1])
        (self.folder / self.add_case("all/no_output") / "test_data_set_0/output_0.pb").unlink()
        self.write(self.add_case("all/surplus") + "/test_data_set_0/output_1.pb", b"")
        self.write("all/notes/README", b"not a case")
        report = json.loads(self.assert_fails(["check", "all", "--json"], "6 of 7"))
        outcomes = [case["outcome"] for case in report["cases"]]
        self.assertEqual(outcomes, ["passed", "wrong", *["broken"] * 4, "refused"])
        self.assertIn("Frobnicate", report["cases"][-1]["reason"])
        self.assertEqual([report[key] for key in ("passed", "wrong", "refused")], [1, 1, 1])

    def test_refusals_can_be_allowed_but_something_must_pass(self):
        self.add_case("good")
        self.add_refused_case("unknown")
        self.assert_fails(["check", "good", "unknown"])
        self.assertNotIn("good", self.weft("check", "good", "unknown", "--allow-refused", "-q"))
        self.assert_fails(["check", "unknown", "--allow-refused"])

    def test_a_folder_without_cases_fails(self):
        (self.folder / "empty").mkdir()
        (self.folder / "empty/loop").symlink_to(".")
        self.assert_fails(["check", self.add_case("good"), "empty"], "'empty'", "no test case")
        self.assert_fails(["check", "absent"], "'absent'")


if __name__ == "__main__":
    unittest.main()
