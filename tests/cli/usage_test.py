"""Exit statuses, binding inputs, and writing outputs."""

import os
import unittest

from formats import model, node, npy, parse_npy, subtract_model, value
from harness import CommandTest

SUBCOMMANDS = ["run", "bench", "info", "devices", "check", "tune"]


class Usage(CommandTest):
    def test_help_names_every_subcommand_and_fits_a_terminal(self):
        for name in SUBCOMMANDS:
            self.assertIn(name, self.weft("--help"))
            text = self.weft(name, "--help")
            self.assertIn(f"Usage: weft {name}", text)
            self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_version(self):
        self.assertRegex(self.weft("--version"), r"^weft \d+\.\d+\.\d+\n$")

    def test_wrong_usage_gives_2_and_names_the_culprit(self):
        for line, culprit in [
            ("", "subcommand"),
            ("walk", "walk"),
            ("run", "MODEL"),
            ("check", "DIR"),
            ("run m n", "n"),
            ("run m --fast", "--fast"),
            ("run m -i", "--input"),
            ("run m --threads -1", "--threads"),
            ("run m --threads 99999999999", "--threads"),
            ("run m --top 0", "--top"),
            ("run m --simd mmx", "avx2"),
            ("run m --resize 1x2x3", "--resize"),
            ("run m --std 1,0,1", "--std"),
            ("run m --scale 1/0", "--scale"),
            ("run m --cache c --no-cache", "--no-cache"),
            ("bench m --runs 1.5", "--runs"),
            ("bench m --shape x=1x-3", "--shape"),
            ("info m --dot --json", "--dot"),
            ("check d --atol nan", "--atol"),
        ]:
            self.assertEqual(self.assert_fails(line.split(), culprit, status=2), "")

    def test_an_unusable_model_gives_1(self):
        self.write("empty.onnx", b"")
        self.write("cut.onnx", subtract_model()[:40])
        for subcommand in ["run", "bench", "info"]:
            for name in ["absent.onnx", "empty.onnx", "cut.onnx"]:
                self.assert_fails([subcommand, name], name)

    def test_a_file_that_is_no_model_is_named(self):
        self.write("m.onnx", b"version https://git-lfs.github.com/spec/v1\n")
        self.assert_fails(["info", "m.onnx"], "m.onnx", "git lfs pull")

    def test_an_unknown_device_gives_1(self):
        self.assert_fails(["info", self.write("m", subtract_model()), "--device", "tpu"], "tpu")

    def test_a_full_disk_is_a_failure(self):
        with open("/dev/full", "w") as full:
            _, errors = self.finish(["info", self.write("m", subtract_model())], 1, stdout=full)
        self.assertIn("standard output", errors)


class Run(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("m.onnx", subtract_model())
        self.write("big.npy", npy("f32", [2], [5, 1]))
        self.write("small.npy", npy("f32", [2], [2, 3]))
        self.usual = ["m.onnx", "-i", "big.npy", "-i", "small.npy"]

    def test_inputs_bind_by_name_and_then_in_order(self):
        for inputs, expected in [
            (["big.npy", "small.npy"], [3, 0]),
            (["small.npy", "big.npy"], [0, 2]),
            (["b=small.npy", "a=big.npy"], [3, 0]),
            (["small.npy", "a=big.npy"], [3, 0]),
        ]:
            outputs = self.outputs("-i", inputs[0], "m.onnx", "--input", inputs[1])
            self.assertEqual(outputs, [("f32", [2], expected)])

    def test_names_and_paths_may_hold_an_equals_sign(self):
        self.write("m.onnx", subtract_model(names=("a", "a=b")))
        self.write("lr=1.npy", npy("f32", [2], [9, 9]))
        outputs = self.outputs("m.onnx", "-i", "a=b=small.npy", "-i", "lr=1.npy")
        self.assertEqual(outputs[0][2], [7, 6])

    def test_paths_may_hold_spaces_and_any_letters_or_be_links(self):
        self.write("blobs/1", subtract_model())
        (self.folder / "my modèle 猫.ONNX").symlink_to("blobs/1")
        big = self.write("мои данные/big one.npy", npy("f32", [2], [5, 1]))
        self.weft("run", "my modèle 猫.ONNX", "-i", f"a={big}", "-i", "small.npy", "-o", "é è")
        written = (self.folder / "é è/output_0.npy").read_bytes()
        self.assertEqual(parse_npy(written), ("f32", [2], [3, 0]))

    def test_each_mistake_in_the_inputs_is_named(self):
        self.write("long.npy", npy("f32", [3], [1, 2, 3]))
        for inputs, words in [
            (["big.npy"], ["missing", "'b'", "f32[2]"]),
            (["big.npy"] * 3, ["2 inputs", "too many"]),
            (["a=big.npy"] * 2, ["'a'", "twice"]),
            (["c=big.npy", "big.npy"], ["'c'", "'a'", "'b'"]),
            (["absent.npy", "big.npy"], ["absent.npy", "No such file"]),
            ([".", "big.npy"], ["directory"]),
            (["big.npy", "long.npy"], ["'b'", "[3]", "[2]"]),
        ]:
            self.assert_fails(["run", "m.onnx", *(f"--input={name}" for name in inputs)], *words)

    def test_prints_small_outputs_whole(self):
        self.assertEqual(self.weft("run", *self.usual), "output 0 'y' f32[2]: 3 0\n")

    def test_summarises_large_outputs(self):
        data = npy("f32", [12], [*range(11), float("nan")])
        self.assertIn("min 0, max 10, mean 5, 1 NaN", self.weft("run", *self.pass_through(data)))

    def test_gives_any_value_of_the_graph(self):
        outputs = self.outputs(*self.usual, "--output", "y", "--output", "difference")
        self.assertEqual([values for _, _, values in outputs], [[3, 0], [3, -2]])
        self.assert_fails(["run", *self.usual, "--output", "nowhere"], "nowhere")

    def test_no_setting_changes_the_result(self):
        for options in ["--no-optimize", "--direct-convolution", "--simd fallback", "--threads 3"]:
            self.assertEqual(self.outputs(*self.usual, *options.split())[0][2], [3, 0])

    def test_creates_the_output_folder_and_replaces_its_files(self):
        self.weft("run", *self.usual, "-o", "new/folder")
        first = (self.folder / "new/folder/output_0.npy").read_bytes()
        self.weft("run", *self.usual, "-o", "new/folder", "--output", "difference")
        self.assertEqual(os.listdir(self.folder / "new/folder"), ["output_0.npy"])
        self.assertNotEqual((self.folder / "new/folder/output_0.npy").read_bytes(), first)
        self.assert_fails(["run", *self.usual, "-o", "big.npy"], "big.npy")

    def test_a_failed_write_leaves_the_earlier_outputs_as_they_were(self):
        nodes = [node("Neg", ["x"], "y"), node("Abs", ["x"], "z")]
        self.write("two.onnx", model(nodes, [value("x")], [value("y"), value("z")]))
        self.write("out/output_0.npy", b"earlier")
        (self.folder / "out/output_1.npy").mkdir()
        self.assert_fails(["run", "two.onnx", "-i", "big.npy", "-o", "out"], "output_1.npy")
        self.assertEqual((self.folder / "out/output_0.npy").read_bytes(), b"earlier")
        self.assertEqual(len(os.listdir(self.folder / "out")), 2)


if __name__ == "__main__":
    unittest.main()
