"""Models and sessions."""

import gc
import mmap
import os
import signal
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import weft
from support import FASHION, Case, X, contexts, decoder, saved, slow_model, sum_and_product


class Models(Case):
    def setUp(self):
        self.path = sum_and_product()
        self.model = weft.Model(self.path)

    def test_a_read_only_buffer_is_borrowed_and_any_other_copied(self):
        recording = weft.Recording()
        y = recording.input("x", "float32", [2, 3]) @ np.ones((3, 500), np.float32)
        with saved(recording.compile(y), "weights.onnx").open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        data = bytes(mapped)
        references, writable = sys.getrefcount(data), bytearray(data)
        self.fails("no", weft.Model, data, outputs=["no"])
        shifted = [memoryview(bytes(n) + data)[n:] for n in range(1, 5)]
        sessions = [weft.Model(x).session() for x in (data, mapped, writable, *shifted)]
        writable.clear()
        self.fails("exported", mapped.close, kind=BufferError)
        self.assertGreater(sys.getrefcount(data), references)
        self.check([session(X)[:, 0] for session in sessions], [[3, 12]] * 7)
        del sessions
        gc.collect()
        self.assertEqual(sys.getrefcount(data), references)
        mapped.close()

    def test_lists_inner_values_and_needs(self):
        model = weft.Model(FASHION)
        values = {value.name: value for value in model.values}
        self.assertEqual(values["Relu_1"], weft.ValueInfo("Relu_1", None, None, "plain"))
        self.assertEqual((values["weight_7"].role, values["weight_7"].dtype), ("weight", "float32"))
        self.assertIn("Conv", model.needs)

    def test_inputs_go_by_position_or_by_name(self):
        for context in contexts():
            for source in (self.path, str(self.path), self.path.read_bytes()):
                model = weft.Model(source, context)
                self.check(model(X, X + 1), [2 * X + 1, X * (X + 1)])
                self.check(model(X, **{"b:0": X})[1], X * X)
                outputs = model.run({"b:0": X, "a": X}, ["product"])
                self.assertEqual(list(outputs), ["product"])
                self.check(outputs["product"], X * X)

    def test_it_describes_itself(self):
        self.assertEqual(
            self.model.inputs[1], weft.ValueInfo("b:0", "float32", ("batch", 3), "plain")
        )
        self.assertEqual([info.name for info in self.model.outputs], ["sum", "product"])
        self.assertEqual(self.model.metadata["opset"], "19")
        self.assertEqual(weft.devices()[0].id, "cpu")

    def test_any_layout_of_an_array_gives_the_same_result(self):
        unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(2, 3)
        record = np.zeros((2, 3), [("value", "f4"), ("flag", "u1")])
        record["value"] = X
        layouts = [np.asfortranarray(X), X[::-1, ::-1], X.astype(">f4"), unaligned, record["value"]]
        layouts += [np.tile(X, 2)[:, ::2], np.broadcast_to(X[1], (2, 3)), X[:0], X.tolist()]
        for x in [*layouts, weft.tensor(X), weft.tensor(X, device=weft.Context())]:
            self.check(self.model(x, x)[0], 2 * np.asarray(x))

    def test_errors_name_the_input(self):
        self.fails("'b:0'.*f64", self.model, X, X.astype(np.float64))
        self.fails("'a'", self.model, X.T, X)
        self.fails("'a'.*complex", self.model, X.astype(np.complex64), X)
        self.fails("'a'.*void16", self.model, np.zeros((2, 3), "V2"), X)
        self.fails("'b:0'", self.model, X, [[1, 2], [3]])
        self.fails("'b:0'", self.model, X, "text")
        self.fails("'a'.*9 axes", self.model, np.zeros((1,) * 9, np.float32), X)
        self.fails("'b:0' is missing", self.model, X)
        self.fails("'a' is given twice", self.model, X, X, a=X)
        self.fails("no input 'c'; it has 'a', 'b:0'", self.model, X, X, c=X)
        self.fails("takes 2 inputs", self.model, X, X, X)
        self.fails("no output 'x'", self.model.run, {}, ["x"])
        session = weft.Model(decoder()).session()
        session.tie_cache()
        self.fails("'input_ids': 1.5 is no value of int64", session, [[1.5]])

    def test_loading_fails_with_the_cause(self):
        self.fails("absent.onnx", weft.Model, "absent.onnx", kind=OSError)
        self.fails("damaged|not an ONNX", weft.Model, b"\xff\xfe", kind=weft.InvalidModelError)
        self.fails("null byte", weft.Model, f"{self.path}\0", kind=ValueError)
        self.fails("precision is 'low'.*exact", weft.Model, self.path, precision="low")
        self.fails("'tpu'", weft.Model, self.path, "tpu")

    def test_an_output_is_the_callers_own_and_outlives_its_model(self):
        context = weft.Context()
        model = weft.Model(self.path, context)
        first = model(X, X)[0]
        first[...] = -1
        self.check(model(X, X)[0], 2 * X)
        held = context.bytes_in_use
        large = model(*[np.ones((1000, 3), np.float32)] * 2)[0]
        self.assertGreaterEqual(context.bytes_in_use, held + large.nbytes)  # so it is no copy
        del model, context
        gc.collect()
        self.check(large, np.full((1000, 3), 2))

    def test_runs_leak_no_references_or_memory(self):
        x = X.copy()
        self.model(x, x[::-1])
        before = sys.getrefcount(x), self.model.context.bytes_in_use
        for _ in range(100):
            self.model(x, x[::-1])
            self.fails("'b:0'", self.model, x, x.T)
        gc.collect()
        self.assertEqual((sys.getrefcount(x), self.model.context.bytes_in_use), before)

    def test_threads_share_a_model(self):
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda i: self.model(X + i, X)[0], range(300))
        self.check(list(results), [2 * X + i for i in range(300)])

    def test_bfloat16_comes_back_as_float32(self):
        recording = weft.Recording()
        model = recording.compile(-recording.input("x", "bfloat16", [2]))
        result = model([1.5, 257])
        self.assertEqual(result.dtype, np.float32)
        self.check(result, [-1.5, -256])

    def test_the_fast_precision_is_near(self):
        weights = np.random.default_rng(0).standard_normal((256, 256), np.float32)
        recording = weft.Recording()
        path = saved(
            recording.compile(recording.input("x", "float32", [256, 256]) @ weights), "w.onnx"
        )
        fast, exact = (weft.Model(path, precision=name)(weights) for name in ("fast", "exact"))
        self.assertLess(np.linalg.norm(fast - exact) / np.linalg.norm(exact), 2e-3)
        self.assertEqual((fast != exact).any(), weft.Context().simd in ("avx2", "avx512"))


class Sessions(Case):
    def test_tied_state_advances_and_resets(self):
        session = weft.Model(sum_and_product()).session()
        session.tie("sum", "a", np.zeros_like(X))
        self.check([session(X), session(X), session(X)], [0 * X, X * X, 2 * X * X])
        self.check(session.run({"b:0": X}, ["sum"])["sum"], 4 * X)
        session.reset_state()
        product = np.ones_like(X)
        session.prepare(X)
        session.run_into({"b:0": X}, {"product": product})
        self.check(product, 0 * X)
        product.flags.writeable = False
        self.fails("writable", session.run_into, {"b:0": X}, {"product": product}, kind=ValueError)

    def test_a_decoders_cache(self):
        for context in contexts():
            model = weft.Model(decoder(), context)
            first, second = model.session(), model.session()
            for session in (first, second):
                session.tie_cache()
                session.reserve(8, [[0]])
            self.check(first([[1, 2]]), [[[3, 5]]])
            self.check(first([[3]]), [[[6, 14]]])
            second.copy_state_from(first)
            first.truncate_cache(1)
            self.check(first(input_ids=[[4]]), [[[5, 17]]])
            self.check(second([[4]]), [[[10, 30]]])
            self.assertEqual((first.cache_length, second.cache_length), (2, 4))

    def test_a_profile_times_each_step(self):
        session = weft.Model(sum_and_product()).session()
        steps = session.profile(X, X)
        self.assertEqual(sorted(step.kernel for step in steps), ["add", "mul"])
        self.assertTrue(all(step.duration_ns > 0 for step in steps))
        self.assertEqual(session.info.step_count, 2)
        self.assertIn("mul", session.describe())

    def test_another_thread_runs_meanwhile_and_can_cancel(self):
        model, x = slow_model()
        session = model.session()
        session.prepare(x)
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(session, x)
            with self.assertRaisesRegex(RuntimeError, "another thread"):
                while not run.done():
                    time.sleep(0.05)
                    session.reset_state()
            session.cancelled = True
            self.fails("cancelled", run.result, kind=weft.CancelledError)

    def test_ctrl_c_ends_a_run(self):
        model, x = slow_model()
        session = model.session()
        session.tie("output_0", "x", x)
        session.prepare()
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        heard = []

        def hear_once(number, frame):
            heard.append(session.cancelled)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()

        # The first signal's handler does not raise, so the run starts again and meets the second.
        signal.signal(signal.SIGINT, hear_once)
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        outputs = []
        with self.assertRaises(KeyboardInterrupt):
            outputs.append(session())
        self.assertEqual((heard, outputs), ([False], []))


if __name__ == "__main__":
    unittest.main()
