"""Ops by name, and ops of one's own."""

import gc
import signal
import subprocess
import sys
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import weft
from support import FASHION, Case, X, contexts

DAEMONS = """
import threading, time, weft

def compute(x):
    started.release()
    time.sleep(0.001)
    return x

def work():
    while True:
        weft.call("my.Slow", [1.0])

class Late:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

started, time.late = threading.Semaphore(0), Late()
weft.register_op("my.Slow", compute)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
for _ in range(20):
    started.acquire()
"""


def model_of(compute, context=None, **named):
    context = context or weft.Context(threads=1)
    weft.register_op("my.own.Op", compute, device=context, **named)
    recording = weft.Recording(device=context)
    return recording.compile(weft.call("my.own.Op", recording.input("x", "float32", ["n", 3])))


class Calls(Case):
    def test_at_once_and_in_a_recording(self):
        for context in contexts():
            x = weft.tensor(X, device=context)
            values, indices = weft.call("TopK", x, [2], axis=-1, largest=False, outputs=2)
            self.check(values, X[:, :2])
            self.check(indices, [[0, 1]] * 2)
            self.check(weft.call("Clip", x.astype("float16"), None, 2.0), X.clip(None, 2))
            recording = weft.Recording(device=context)
            top = weft.call("TopK", recording.input("x", "float32", ["n", 3]), [1], outputs=2)
            self.check(recording.compile(top)(X[:1]), [[[2]], [[2]]])

    def test_plain_lists_of_settings(self):
        for dtype in ("float16", "bfloat16", "float64"):
            row = weft.tensor(np.zeros((1, 1000), np.float32), dtype)
            self.assertEqual(weft.call("Resize", row, [], [1.0, 0.1]).shape, (1, 100))
        self.check(weft.call("Resize", X, [], [], [2, 3]), X)
        self.check(weft.call("ReduceSum", X, [], keepdims=0), X.sum())

    def test_attributes(self):
        self.check(weft.call("Einsum", X, X, equation="ij,kj->ik"), X @ X.T)
        self.check(weft.call("Transpose", X, perm=(1, 0)), X.T)
        self.check(weft.call("LeakyRelu", [-1.0], alpha=0.5), [-0.5])
        self.fails("must be a float", weft.call, "LeakyRelu", [-1.0], alpha=2)
        self.check(weft.call("Flatten", X, axis=None), X)
        self.check(weft.call("Constant", value=X.T.astype(">i2")), X.T)
        self.assertEqual(weft.call("Constant", value=weft.tensor(X, "bfloat16")).dtype, "bfloat16")
        self.fails("'axis' cannot be", weft.call, "Flatten", X, axis=[1, "a"])
        self.fails("9", weft.call, "Constant", value=np.ones([1] * 9), kind=weft.Error)
        self.fails("unsupported op", weft.call, "", X, kind=weft.UnsupportedError)
        self.fails("Unheard", weft.call, "Unheard", X, kind=weft.UnsupportedError)


class OwnOps(Case):
    def test_on_many_threads_and_in_loaded_models(self):
        for context in contexts():
            model = model_of(lambda x: x[:, ::-1], context)
            with ThreadPoolExecutor(4) as pool:
                for n, y in enumerate(pool.map(model, [X[: n % 3] for n in range(24)])):
                    self.check(y, X[: n % 3, ::-1])
            weft.register_op("Relu", lambda x: 1 / 0, device=context)
            image = np.zeros((1, 1, 28, 28), np.float32)
            self.fails("division", weft.Model(FASHION, context), image, kind=weft.Error)

    def test_gets_every_attribute_and_arrays_that_it_may_keep(self):
        seen = []

        def shape(*inputs, **attributes):
            seen.append(inputs)
            return [inputs[2], (bool, attributes["ints"])]

        def compute(*inputs, **attributes):
            seen.append((inputs, attributes))
            return inputs[2] + 2**-8, [[True, False]], "unused"

        context = weft.Context(threads=1)
        weft.register_op("my.All", compute, shape=shape, device=context)
        given = {"i": 4, "f": 0.5, "s": "\u00e9", "ints": [1, 2], "fs": [1, 0.5], "ss": ["a", ""]}
        narrow = weft.tensor([0, 1, 1 + 2**-7, np.nan], "bfloat16", context)
        y, flags = weft.call("my.All", X, None, narrow, outputs=2, t=X.T, **given)
        self.check(y, [2**-8, 1, 1 + 2**-6, np.nan])
        self.assertEqual((y.dtype, flags.numpy().tolist()), ("bfloat16", [[True, False]]))
        self.assertEqual(seen[0], (("float32", (2, 3)), None, ("bfloat16", (4,))))
        del context, narrow, y, flags
        inputs, attributes = seen[-1]
        self.check(inputs[0], X)
        self.assertFalse(np.shares_memory(inputs[0], X))
        self.check(attributes.pop("t"), X.T)
        self.assertEqual(attributes, given)

    def test_an_exception_becomes_the_runs_error(self):
        class UnshowableError(Exception):
            __str__ = None

        def fail(x):
            if errors:
                raise errors.pop()
            return x

        model = model_of(fail)
        for error, kind, words in [
            (KeyError("mine"), weft.Error, "my.own.Op: KeyError: 'mine'"),
            (weft.LimitError("\u00e9" * 999), weft.LimitError, "\u00e9\u00e9"),
            (UnshowableError(), weft.Error, "cannot be shown"),
        ]:
            errors = [error]
            with self.assertRaisesRegex(kind, words) as caught:
                model(X)
            self.assertIs(caught.exception.__cause__, error)
            self.check(model(X), X)
        errors = [SystemExit(3)]
        self.fails("3", model, X, kind=SystemExit)

    def test_wrong_results_are_refused(self):
        self.fails(r"shape \(3, 2\), but must have \(2, 3\)", model_of(np.transpose), X)
        self.fails("0 outputs", model_of(lambda x: ()), X)
        self.fails("cast", model_of(lambda x: x * 1j), X, kind=weft.Error)
        self.fails("pairs", model_of, abs, shape=lambda x: x)
        self.fails("9", model_of, abs, shape=lambda x: [(x.dtype, [1] * 9)], kind=weft.Error)
        self.fails("NoneType", model_of, abs, shape=lambda x: [(x.dtype, None)], kind=weft.Error)
        self.fails("functions", model_of, None, kind=TypeError)

    def test_ctrl_c_in_an_op(self):
        def compute(x):
            while signals:
                signal.raise_signal(signals.pop())
            return x

        model = model_of(compute)
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        signals = [signal.SIGINT]
        self.fails("", model, X, kind=KeyboardInterrupt)
        self.check(model(X), X)
        signal.signal(signal.SIGINT, lambda *_: None)
        signals = [signal.SIGINT]
        self.check(model(X), X)

    def test_a_function_is_freed_with_its_last_user(self):
        functions = [lambda x: x, lambda x: x]
        used, refused = map(weakref.ref, functions)
        model = model_of(functions[0])
        self.fails("registered already", model_of, functions[1], model.context)
        del functions
        gc.collect()
        self.assertIsNone(refused())
        self.check(model(X), X)
        del model
        gc.collect()
        self.assertIsNone(used())

    def test_the_interpreter_may_end_while_ops_run(self):
        done = subprocess.run([sys.executable, "-Bc", DAEMONS], capture_output=True, timeout=60)
        self.assertEqual((done.returncode, done.stderr), (0, b""))


if __name__ == "__main__":
    unittest.main()
