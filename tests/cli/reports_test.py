"""What run --top, bench, info and devices print."""

import json
import os
import pty
import re
import select
import unittest

from formats import field, model, node, npy, subtract_model, tensor_proto, value
from harness import CommandTest

AWKWARD = 'a"b\\c\x1b[31m\n\x9bé'


class Classes(CommandTest):
    SCORES = npy("f32", [1, 3], [1, 3, 2])
    NAMES = "ant\nbée\nsea cow\n"

    def top(self, scores, *options):
        text = self.weft("run", *self.pass_through(scores), *options)
        return [line.split(maxsplit=2) for line in text.splitlines()]

    def test_ranks_ties_in_order_and_nan_last(self):
        scores = npy("f32", [1, 4, 1, 1], [float("nan"), 2, 5, 2])
        self.assertEqual([row[0] for row in self.top(scores, "--top", 9)], ["2", "1", "3", "0"])

    def test_each_row_of_a_batch_has_its_own_ranking(self):
        lines = self.top(npy("f32", [2, 2], [1, 2, 4, 3]), "--top", 1)
        self.assertEqual(lines, [["[0]"], ["1", "2.0000"], ["[1]"], ["0", "4.0000"]])

    def test_softmax(self):
        self.assertEqual(self.top(self.SCORES, "--top", 1, "--softmax"), [["1", "0.6652"]])

    def test_labels_as_editors_save_them(self):
        for data in [
            self.NAMES.encode(),
            self.NAMES.strip().encode("utf-8-sig"),
            self.NAMES.replace("\n", " \r\n").encode() + b"\r\n \r\n",
            self.NAMES.replace("\n", "\r").encode(),
            ("\ufeff" + self.NAMES.replace("\n", "\r\n")).encode("utf-16-le"),
            ("\ufeff" + self.NAMES).encode("utf-16-be"),
        ]:
            lines = self.top(self.SCORES, "--labels", self.write("labels", data))
            self.assertEqual([row[2] for row in lines], ["bée", "sea cow", "ant"])

    def test_labels_that_could_be_misread_are_refused(self):
        for data, words in [
            (b"background\n" + self.NAMES.encode(), "4 labels"),
            (b"ant\nbee\n", "2 labels"),
            (self.NAMES.encode("latin-1"), "line 2"),
            (self.NAMES.encode("utf-16-le"), "UTF-8"),
            (self.NAMES.encode("utf-16")[:-1], "UTF-16"),
        ]:
            labels = self.write("labels", data)
            self.assert_fails(["run", *self.pass_through(self.SCORES), "--labels", labels], words)

    def test_an_output_without_classes_is_refused(self):
        for data in (npy("f32", [], [1]), npy("f32", [1, 0], [])):
            self.assert_fails(["run", *self.pass_through(data), "--top", 1], "needs scores")


class Bench(CommandTest):
    def setUp(self):
        super().setUp()
        nodes = [node("MatMul", ["a", "b"], "p", "product"), node("Softmax", ["p"], "y")]
        inputs = [value("a", "f32", ["batch", "depth"]), value("b", "f32", ["depth", 64])]
        self.write("m.onnx", model(nodes, inputs, [value("y", "f32", ["batch", 64])]))

    def report(self, *options):
        return json.loads(self.weft("bench", "m.onnx", "--json", "--runs", 3, *options))

    def test_json(self):
        report = self.report("--shape", "32x16", "--threads", 3, "--simd", "fallback")
        self.assertEqual((report["runs"], report["threads"], report["simd"]), (3, 3, "fallback"))
        for key in ("load_ms", "first_run_ms", "min_ms", "arena_bytes"):
            self.assertGreater(report[key], 0)
        self.assertLessEqual(report["min_ms"], report["median_ms"])

    def test_shapes_follow_from_those_given(self):
        self.write("b.npy", npy("f32", [2, 64], [0] * 128))
        for options, expected in [
            (["--shape", "32,16"], ["f32[32,16]", "f32[16,64]"]),
            (["--shape", "b=5x64"], ["f32[1,5]", "f32[5,64]"]),
            (["-i", "b=b.npy"], ["f32[1,2]", "f32[2,64]"]),
        ]:
            self.assertEqual([i["type"] for i in self.report(*options)["inputs"]], expected)
        self.assert_fails(["bench", "m.onnx"], "'a'", "--shape")

    def test_a_shape_past_the_memory_limit_is_refused(self):
        self.assert_fails(["bench", "m.onnx", "--shape", "1024x1024", "--memory-limit", 1], "limit")

    def test_profile(self):
        steps = self.report("--shape", "32x16", "--profile")["profile"]
        product = next(step for step in steps if "product" in step["node"])
        self.assertEqual(product["flops"], 2 * 32 * 16 * 64)
        self.assertAlmostEqual(product["gflops"], product["flops"] / product["ms"] / 1e6)
        self.assertAlmostEqual(sum(step["share"] for step in steps), 1)
        table = self.weft("bench", "m.onnx", "--shape", "32x16", "--runs", 1, "--profile")
        for word in ("GFLOP/s", "share", product["kernel"], "median"):
            self.assertIn(word, table)

    def test_trace_has_each_step_of_each_run_in_order(self):
        steps = self.report("--shape", "32x16", "--profile", "--trace", "trace.json")["profile"]
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertEqual([event["name"] for event in events], [s["kernel"] for s in steps] * 3)
        self.assertEqual({event["ph"] for event in events}, {"X"})
        starts = [event["ts"] for event in events]
        self.assertEqual(starts, sorted(starts))

    def test_the_steps_of_a_loop_do_not_overlap_in_a_trace(self):
        nodes = [node("Softmax", ["s"], "t"), node("Exp", ["t"], "u")]
        inputs = [value("i", "i64"), value("on", "bool"), value("s")]
        body = field(1, *nodes) + field(11, *inputs) + field(12, value("on", "bool"), value("u"))
        loop = node("Loop", ["n", "", "x"], "y") + field(5, field(1, "body") + field(6, body))
        ports = [value("n", "i64", []), value("x", "f32", [64])], [value("y")]
        self.write("loop.onnx", model([loop], *ports))
        trips = self.write("n.npy", npy("i64", [], [200]))
        self.weft("bench", "loop.onnx", "-i", trips, "--runs", 1, "--trace", "trace.json")
        first, second = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertGreaterEqual(second["ts"] + 1e-6, first["ts"] + first["dur"])

    def test_a_terminal_shows_progress_and_a_pipe_does_not(self):
        # A short run shows no progress, so these go on until they are stopped.
        endless = ("bench", "m.onnx", "--shape", "32x16", "--warmup", 10**9)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        with self.start(*endless) as piped, self.start(*endless, stderr=terminal) as watched:
            shown = b""
            while shown.count(b"%") < 3 and select.select([screen], [], [], 60)[0]:
                shown += os.read(screen, 4096)
            piped.kill()
            watched.kill()
            self.assertEqual(piped.communicate()[1], "")
        self.assertRegex(shown.decode(), r"Timing \[[#.]+\] +\d+%")


class Info(CommandTest):
    def test_values_are_listed_with_their_shapes(self):
        nodes = [node("MatMul", ["x", "w\n"], "product"), node("Relu", ["product"], "y")]
        weight = tensor_proto("f32", (2, 3), range(6), "w\n")
        inputs = [value("x", shape=(1, "rows", 2))]
        path = self.write("m.onnx", model(nodes, inputs, [value("y")], [weight]))
        report = json.loads(self.weft("info", path, "--values", "--json", "--shape", "1x5x2"))
        self.assertEqual(report["weights"], [{"name": "w\n", "dtype": "f32", "shape": [2, 3]}])
        self.assertEqual(
            report["values"], [{"name": "product", "dtype": "f32", "shape": [1, 5, 3]}]
        )
        # Without the input's shape, the names still show.
        text, errors = self.finish(["info", path, "--values"], 0)
        self.assertRegex(text, r"weight +'w\\\w+' f32\[2,3\]\nvalue +'product' \?\[\.\.\.\]")
        self.assertIn("--shape", errors)
        self.assertEqual(self.weft("info", path, "--needs"), "MatMul\nRelu\nf32\n")

    def setUp(self):
        super().setUp()
        self.write("m.onnx", subtract_model(["batch", 2]))

    def test_shows_what_the_model_declares(self):
        self.assertRegex(self.weft("info", "m.onnx"), r"input +'b' f32\[batch,2\]")
        report = json.loads(self.weft("info", "m.onnx", "--json"))
        self.assertEqual(report["outputs"], [{"name": "y", "dtype": "f32", "shape": ["batch", 2]}])
        self.assertIn("tests", report["metadata"]["producer"])

    def test_compiles_for_a_shape(self):
        report = json.loads(self.weft("info", "m.onnx", "--json", "--shape", "7x2"))
        self.assertEqual(report["outputs"][0]["shape"], [7, 2])
        self.assertIn("relu", self.weft("info", "m.onnx", "--steps").lower())
        self.assertRegex(self.weft("info", "m.onnx", "--dot"), r"(?s)^digraph.*->.*\}\n$")

    def test_no_optimize_keeps_each_op_a_step(self):
        def steps(*options):
            return json.loads(self.weft("info", "m.onnx", "--json", "--shape=7x2", *options))[
                "steps"
            ]

        self.assertLess(steps(), steps("--no-optimize"))

    def test_devices_start_with_the_cpu(self):
        self.assertRegex(self.weft("devices"), r"^cpu ")
        self.assertEqual(json.loads(self.weft("devices", "--json"))[0]["id"], "cpu")


class Names(CommandTest):
    def setUp(self):
        super().setUp()
        ports = [value(AWKWARD, "f32", [AWKWARD])], [value(b"y\xff\x07", "f32", [AWKWARD])]
        self.write("m.onnx", model([node("Relu", [AWKWARD], b"y\xff\x07", AWKWARD)], *ports))
        self.write("x.npy", npy("f32", [1], [1]))
        self.write("labels", b"\x1b[2J")

    def test_stay_text_on_a_terminal(self):
        for line, status in [
            ("info m.onnx --steps", 0),
            ("info m.onnx --dot", 0),
            ("run m.onnx -i x.npy", 0),
            ("run m.onnx -i x.npy --labels labels", 0),
            ("bench m.onnx --runs 1 --profile", 0),
            ("run m.onnx", 1),
            ("run m.onnx -i z=x.npy", 1),
        ]:
            text = "".join(self.finish(line.split(), status))
            self.assertNotRegex(text, "[\0-\t\v-\x1f\x7f-\x9f]|31m\n", line)
            self.assertRegex(text, r"\\x(1b|07)", line)

    def test_stay_text_in_dot(self):
        string = r'"(?:[^"\\\n]|\\.)*"'
        graph = self.weft("info", "m.onnx", "--dot")
        self.assertRegex(re.sub(string, "", graph), r"^[\w\s{}\[\]=,;>-]*$")
        self.assertIn(r'"a\"b\\c\\x1b[31m\\x0a', graph)

    def test_stay_text_in_json(self):
        report = json.loads(self.weft("info", "m.onnx", "--json"))
        self.assertEqual(report["inputs"], [{"name": AWKWARD, "dtype": "f32", "shape": [AWKWARD]}])
        self.assertEqual(report["outputs"][0]["name"], "y\ufffd\x07")
        self.weft("bench", "m.onnx", "--runs", 1, "--trace", "trace.json")
        events = json.loads((self.folder / "trace.json").read_text("ascii"))["traceEvents"]
        self.assertIn('a"b', events[0]["args"]["node"])


if __name__ == "__main__":
    unittest.main()
