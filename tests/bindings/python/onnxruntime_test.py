"""The stand-in for ONNX Runtime."""

import queue
import subprocess
import sys
import threading
import unittest
from pathlib import Path

import numpy as np
import weft
import weft.onnxruntime as ort
from support import FOLDER, Case, X, contexts, saved, slow_model, sum_and_product

FEED = {"a": X, "b:0": X + 1}


def field(number, content):
    """Of a protobuf message, for less than 16 KiB."""
    high, low = divmod(len(content), 128)
    return bytes([number << 3 | 2, *([low | 128, high] if high else [low])]) + content


def number(key, value):
    return bytes([key << 3, value])


def classifier(kind, labels):
    """Its label is that of the largest of three inputs, and its map holds them all."""

    def attribute(name, type_, values):
        return field(5, field(1, name) + bytes([0xA0, 1, type_]) + values)

    def node(op, inputs, outputs, attributes):
        names = b"".join([*(field(1, x) for x in inputs), *(field(2, x) for x in outputs)])
        return field(1, names + field(4, op) + field(7, b"ai.onnx.ml") + attributes)

    def tensor(element, *dims):
        shape = b"".join(field(1, number(1, n) if n else b"") for n in dims)
        return field(1, number(1, element) + field(2, shape))

    def listed(name_for_integers):
        if kind == 8:
            return attribute(
                b"classlabels_strings", 8, b"".join(field(9, x.encode()) for x in labels)
            )
        return attribute(name_for_integers, 7, b"".join(number(8, x) for x in labels))

    weights = attribute(b"coefficients", 6, field(7, np.eye(3, dtype="<f4").tobytes()))
    weights += attribute(b"intercepts", 6, field(7, bytes(12)))
    maps = field(4, field(1, field(5, number(1, kind) + field(2, field(1, number(1, 1))))))
    graph = [
        node(b"LinearClassifier", [b"x"], [b"label", b"s"], listed(b"classlabels_ints") + weights),
        node(b"ZipMap", [b"s"], [b"map"], listed(b"classlabels_int64s")),
        field(11, field(1, b"x") + field(2, tensor(1, None, 3))),
        field(12, field(1, b"label") + field(2, tensor(kind, None))),
        field(12, field(1, b"map") + field(2, maps)),
    ]
    opsets = field(8, number(2, 17)) + field(8, field(1, b"ai.onnx.ml") + number(2, 1))
    own = field(14, field(1, b"labels.other") + field(2, b"string"))
    return number(1, 8) + field(7, b"".join(graph)) + opsets + own


class StandIn(Case):
    def setUp(self):
        self.path = sum_and_product()
        self.session = ort.InferenceSession(self.path, providers=ort.get_available_providers())

    def test_runs(self):
        self.check(self.session.run(None, FEED), [2 * X + 1, X * (X + 1)])
        first, second = self.session.run(["sum", "sum"], {"a": X.tolist(), "b:0": X})
        first += 1
        self.check(second, 2 * X)
        values = {name: ort.OrtValue.ortvalue_from_numpy(x) for name, x in FEED.items()}
        (total,) = self.session.run_with_ort_values(["sum"], values)
        self.assertEqual(
            (total.shape(), total.data_type(), total.element_type()), ([2, 3], "tensor(float)", 1)
        )
        done = queue.Queue()
        self.session.run_async(["sum"], FEED, lambda *result: done.put(result), "mine")
        outputs, *rest = done.get()
        self.check(outputs, [2 * X + 1])
        self.assertEqual(rest, ["mine", ""])
        self.fails("'b:0' is missing", self.session.run, None, {"a": X})

    def test_a_classifier_gives_its_labels(self):
        feed = {"x": np.array([[3, 1, 2], [4, 5, 6]], np.float32)}
        for kind, name, labels in [(7, "int64", [30, 4, 7]), (8, "string", ["\u00e9", "a", "b.1"])]:
            session = ort.InferenceSession(classifier(kind, labels))
            label, maps = session.run(None, feed)
            self.assertEqual(label.tolist(), labels[::2])
            self.assertEqual(label.dtype, object if name == "string" else np.int64)
            self.assertEqual(maps, [dict(zip(labels, row, strict=True)) for row in feed["x"]])
            self.assertEqual(list(maps[0]), sorted(labels))
            self.assertEqual(session.run(["map", "map"], feed), [maps, maps])
            self.assertEqual(session.run(["map"], {"x": feed["x"][:0]}), [[]])
            self.assertEqual(
                [(x.type, x.shape) for x in session.get_outputs()],
                [(f"tensor({name})", [None]), (f"seq(map({name},tensor(float)))", [])],
            )
            self.assertEqual(
                session.get_modelmeta().custom_metadata_map, {"labels.other": "string"}
            )

    def test_describes_the_model(self):
        self.assertEqual(
            self.session.get_inputs()[0], ort.NodeArg("a", "tensor(float)", ["batch", 3])
        )
        self.assertEqual([x.name for x in self.session.get_outputs()], ["sum", "product"])
        # A later field replaces an earlier one.
        more = field(2, b"a tool") + field(3, b"1.2") + field(6, b"Adds.") + bytes([5 << 3, 7])
        more += field(14, field(1, b"opset") + field(2, b"mine"))
        meta = ort.InferenceSession(self.path.read_bytes() + more).get_modelmeta()
        self.assertEqual(
            (meta.producer_name, meta.description, meta.version), ("a tool", "Adds.", 7)
        )
        self.assertEqual(meta.custom_metadata_map, {"opset": "mine"})

    def test_options_that_only_tune_are_accepted_and_others_refused(self):
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_free_dimension_override_by_name("batch", 2)
        with self.assertWarnsRegex(UserWarning, "CUDA"):
            session = ort.InferenceSession(
                self.path, options, ["CUDAExecutionProvider", ("CPUExecutionProvider", {})]
            )
        self.assertEqual(session.get_providers(), ["CPUExecutionProvider"])
        self.assertEqual(session.get_inputs()[0].shape, [2, 3])
        self.check(session.run(["sum"], FEED), [2 * X + 1])
        refused = {"kind": weft.UnsupportedError}
        self.fails("ops.so", options.register_custom_ops_library, "ops.so", **refused)
        self.fails(
            "ORT format",
            options.add_session_config_entry,
            "session.load_model_format",
            "ORT",
            **refused,
        )
        self.fails("'cuda'", ort.OrtValue.ortvalue_from_numpy, X, "cuda", **refused)
        options.optimized_model_filepath = "out.onnx"
        self.fails("out.onnx", ort.InferenceSession, self.path, options, **refused)
        self.fails("threads", setattr, options, "threads", 2, kind=AttributeError)

    def test_an_initializer_is_replaced(self):
        variables = weft.Variables()
        variables.add("w", X)
        recording = weft.Recording(variables)
        total = recording.input("x", "float32", [2, 3]) + recording.variable("w")
        options = ort.SessionOptions()
        options.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(5 * X))
        session = ort.InferenceSession(saved(recording.compile(total), "weights.onnx"), options)
        self.assertEqual(len(session.get_inputs()), 1)
        self.check(session.run(None, {"x": X}), [6 * X])

    def test_io_binding(self):
        a, product = X.copy(), ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32)
        binding = self.session.io_binding()
        binding.bind_input("a", "cpu", 0, np.float32, a.shape, a.ctypes.data)
        binding.bind_cpu_input("b:0", X)
        binding.bind_ortvalue_output("product", product)
        total = np.empty_like(X)
        # Allocated, in a buffer of its own, and over an input.
        for target in (None, total, a):
            binding.bind_output(
                "sum", "cpu", 0, 1, (2, 3), None if target is None else target.ctypes.data
            )
            product.numpy()[...] = 0
            self.session.run_with_iobinding(binding)
            self.check(binding.copy_outputs_to_cpu(), [X * X, 2 * X])
            self.check(product.numpy(), X * X)
        self.check([a, total], [2 * X] * 2)
        binding.bind_output("sum", "cpu", 0, 1, (3, 2), total.ctypes.data)
        self.fails("'sum' is float32 .2, 3., but", self.session.run_with_iobinding, binding)

    def test_terminate_ends_a_run(self):
        model, x = slow_model()
        session, options = ort.InferenceSession(saved(model, "slow.onnx")), ort.RunOptions()
        threading.Timer(0.1, setattr, (options, "terminate", True)).start()
        self.fails("cancelled", session.run, None, {"x": x}, options, kind=weft.CancelledError)

    def test_opencl_is_a_provider(self):
        if len(list(contexts())) < 2:
            self.skipTest("there is no OpenCL device")
        self.session.set_providers(["OpenCLExecutionProvider"])
        self.assertEqual(self.session._model.context.device, "opencl:0")

    def test_an_unchanged_program_runs(self):
        script = Path(FOLDER.name, "program.py")
        Path(FOLDER.name, "neighbour.py").write_text("import onnxruntime as ort")
        script.write_text(
            "import importlib.metadata, importlib.util, sys\n"
            "from neighbour import ort\n"
            "from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile\n"
            "assert __name__ == '__main__' and importlib.util.find_spec('onnxruntime')\n"
            "assert importlib.metadata.version('onnxruntime') == ort.__version__\n"
            "assert not importlib.util.find_spec('onnxruntime.training')\n"
            "try: ort.InferenceSession(sys.argv[1] + '?')\n"
            "except NoSuchFile: print(ort.InferenceSession(sys.argv[1]).get_inputs()[1].name)\n"
            "sys.exit(3)\n"
        )
        for target in ([script], ["-m", "program"]):
            command = [sys.executable, "-B", "-m", "weft.onnxruntime", *target, self.path]
            folder = FOLDER.name if len(target) > 1 else "/"
            done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
            self.assertEqual((done.returncode, done.stdout, done.stderr), (3, "b:0\n", ""))


if __name__ == "__main__":
    unittest.main()
