"""Eager ops, DLPack, recording and training, against numpy."""

import gc
import math
import operator
import unittest
import weakref
from pathlib import Path

import numpy as np
import weft
from support import FOLDER, Case, X, contexts, saved
from weft import ops


class Eager(Case):
    def test_each_function_of_one_operand(self):
        x = np.float32([-0.7, 0, 0.3, 0.5, 0.9, 2.5])
        sigmoid, erf = 1 / (1 + np.exp(-x)), np.vectorize(math.erf)
        names = "sign floor ceil round trunc sqrt reciprocal exp expm1 log log1p"
        names += " sin cos tan sinh cosh tanh"
        with np.errstate(all="ignore"):
            expected = {name: getattr(np, name)(x) for name in names.split()}
            for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
                expected[f"a{name}"] = getattr(np, f"arc{name}")(x)
            expected |= {"rsqrt": 1 / np.sqrt(x), "relu": np.maximum(x, 0), "erf": erf(x)}
        expected |= {"sigmoid": sigmoid, "silu": x * sigmoid, "softplus": np.log1p(np.exp(x))}
        expected |= {
            "hard_swish": x * np.clip(x / 6 + 0.5, 0, 1),
            "gelu": x * (1 + erf(x / 2**0.5)) / 2,
        }
        expected["gelu_tanh"] = x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2
        expected |= {
            "leaky_relu": np.where(x < 0, x / 100, x),
            "elu": np.where(x < 0, np.expm1(x), x),
        }
        expected |= {"hard_sigmoid": x / 5 + 0.5, "softmax": np.exp(x) / np.exp(x).sum()}
        expected["log_softmax"] = np.log(expected["softmax"])
        for name, values in expected.items():
            with self.subTest(name):
                self.check(getattr(ops, name)(x), values, 2e-6)
        odd = np.float32([np.nan, np.inf, 1])
        self.check([ops.is_nan(odd), ops.is_inf(odd)], np.eye(2, 3, dtype=bool))

    def test_operators_take_arrays_and_numbers_on_either_side(self):
        a, b = np.int32([7, -7, 3, 2]), np.int32([2, 2, 3, 5])
        for name in [
            "add",
            "sub",
            "mul",
            "floordiv",
            "mod",
            "pow",
            "eq",
            "ne",
            "lt",
            "le",
            "gt",
            "ge",
            "and_",
            "or_",
            "xor",
        ]:
            apply = getattr(operator, name)
            with self.subTest(name):
                self.check(apply(weft.tensor(a), b), apply(a, b))
                self.check(apply(a, weft.tensor(b)), apply(a, b))
                self.check(apply(3, weft.tensor(b)), apply(3, b))
        t = weft.tensor(a)
        self.check([-t, abs(t), ~t, t << b, t >> 1], [-a, abs(a), ~a, a << b, a >> 1])
        self.check(1 / weft.tensor([2.0, 4.0]), [0.5, 0.25])
        self.check([weft.tensor(X) @ X.T, X @ weft.tensor(X.T), ops.matmul(X, X.T)], [X @ X.T] * 3)
        self.fails("0.5 is no value of int32", operator.mul, t, 0.5)
        self.fails("f64", operator.add, weft.tensor(X), X.astype(np.float64))

    def test_each_function_of_several_operands(self):
        a, b = np.float32([7, -7, 1]), np.float32([2, 3, np.nan])
        for name, values in {
            "fmod": np.fmod(a, b),
            "pow_propagate_nan": [49, -343, np.nan],
            "maximum": np.maximum(a, b),
            "minimum": np.minimum(a, b),
            "squared_difference": (a - b) ** 2,
            "atan2": np.arctan2(a, b),
            "prelu": [7, -21, 1],
        }.items():
            self.check(getattr(ops, name)(a, b), values, 1e-6)
        self.check(ops.where(a > 0, a, 0), [7, 0, 1])
        self.check(ops.clamp(a, high=2), [2, -7, 1])

    def test_indexing_and_movement(self):
        x = np.arange(24, dtype=np.int64).reshape(2, 3, 4)
        t = weft.tensor(x)
        for key in (
            np.s_[1, -1, ::-1, :0],
            np.s_[(0, slice(1, None)), (..., 2), (1, ..., slice(3, 0, -2))],
        ):
            for one in key:
                self.check(t[one], x[one])
        self.fails("index 2", t.__getitem__, 2, kind=IndexError)
        self.check(list(t), x)
        self.check(t.reshape(None, -1).transpose(), x.reshape(2, -1).T)
        self.check(ops.concat([t, x], 1), np.concatenate([x, x], 1))
        self.check(ops.flip(t, (0, 2)), x[::-1, :, ::-1])
        self.check(ops.gather(t, [2, 0], 1), x[:, [2, 0]])
        self.check(ops.broadcast_to(X[0], (2, 3)), X[[0, 0]])
        self.check(
            ops.pad(X, [(1, 0), (0, 2)], fill=9), np.pad(X, [(1, 0), (0, 2)], constant_values=9)
        )
        for mode in ("reflect", "symmetric", "edge", "wrap"):
            self.check(ops.pad(X, [(1, 1), (2, 2)], mode), np.pad(X, [(1, 1), (2, 2)], mode))
        blocks = ops.space_to_batch(t, [2], [(0, 1)])
        self.assertEqual(blocks.shape, (4, 2, 4))
        self.check(ops.batch_to_space(blocks, [2], [(0, 1)]), x)
        self.fails("must be 1 pairs", ops.space_to_batch, t, [2], [])

    def test_reductions(self):
        for name in ("sum", "mean", "prod", "max", "min"):
            self.check(getattr(ops, name)(X + 1), getattr(np, name)(X + 1))
            self.check(getattr(ops, name)(X, 0, True), getattr(np, name)(X, 0, keepdims=True))
        self.check([ops.argmax(X), ops.argmin(X)], [[2, 2], [0, 0]])

    def test_images(self):
        image = np.arange(16, dtype=np.float32).reshape(1, 4, 4, 1)
        windows = image.reshape(1, 2, 2, 2, 2, 1)
        ones = np.ones((2, 2, 1, 1), np.float32)
        sums = ops.conv2d(image, ones, [1], stride=2)
        self.check(sums, windows.sum((2, 4)) + 1)
        planar = ops.conv2d(
            image.reshape(1, 1, 4, 4),
            ones.T,
            padding=(0, 1, 0, 0),
            data_format="nchw",
            filter_format="oihw",
        )
        self.assertEqual(planar.shape, (1, 1, 4, 3))
        spread = ops.conv2d_transpose(sums, ones, image.shape, stride=2)
        self.check(spread, sums.numpy().repeat(2, 1).repeat(2, 2))
        self.check(ops.resize(sums, (None, 4, 4, None), "nearest"), spread)
        self.check(
            [ops.max_pool(image, 2), ops.avg_pool(image, 2)],
            [windows.max((2, 4)), windows.mean((2, 4))],
        )
        self.check(ops.lrn(X, below=0, above=0), X / np.sqrt(1 + X * X), 1e-6)
        self.check(ops.batch_norm(X, [2] * 3, [1] * 3, [1] * 3, [4] * 3, epsilon=0), X)
        self.fails("strides must be 2 numbers", ops.max_pool, image, 2, stride=[1], kind=ValueError)
        frame = np.uint8([[[10, 20, 30, 0]] * 4] * 2)
        framed = ops.frame_to_input([frame], (4, 4), "bgra", fit="letterbox", deviation=10, fill=50)
        self.check(framed[0, :, :, 0], [[5, 3, 3, 5], [5, 2, 2, 5], [5, 1, 1, 5]], 1e-6)
        self.assertEqual(
            ops.frame_placement((2, 4), (4, 4), "letterbox"), ((0, 0, 4, 2), (0, 1, 4, 2))
        )

    def test_a_tensor_is_a_copy_on_its_device(self):
        for context in contexts():
            x = X.copy()
            t = weft.tensor(x, device=context)
            x[...] = 0
            self.check(t + X, 2 * X)
            self.assertIs((t + X).context, context)
            self.assertFalse(t.numpy().flags.writeable)
        self.assertEqual(
            [weft.tensor(v).dtype for v in (1.0, 1, True)], ["float32", "int64", "bool"]
        )
        self.assertEqual(repr(weft.tensor([1, 2], "uint8")), "weft.tensor([1, 2], 'uint8')")

    def test_dlpack_shares_memory_and_lets_go_of_it(self):
        x = X.copy()
        t, alive = weft.from_dlpack(x[:, 1:]), weakref.ref(x)
        x += 1
        del x
        self.check(np.from_dlpack(t + 0), X[:, 1:] + 1)
        t.__dlpack__(max_version=(1, 0))  # which nobody takes
        t.__dlpack__()
        shared = weft.from_dlpack(t)
        self.assertTrue(np.shares_memory(shared.numpy(), alive()))
        del t, shared
        gc.collect()
        self.assertIsNone(alive())


def record_step(variables, optimizer):
    recording = weft.Recording(variables)
    x = recording.input("x", "float32", ["batch", 3])
    labels = recording.input("labels", "int64", ["batch"])
    hidden = recording.batch_norm("norm", x, training=True)
    logits = recording.dropout(hidden, 0.1) @ recording.parameter("w", [3, 3])
    loss = ops.cross_entropy(logits, labels)
    recording.minimize(loss, 0.1, optimizer)
    return recording.compile(loss)


class Training(Case):
    def test_a_step_learns_and_goes_on_from_a_checkpoint(self):
        x = np.random.default_rng(0).standard_normal((200, 3), np.float32)
        for optimizer in ("sgd", "adamw"):
            variables, restored = weft.Variables(1), weft.Variables(2)
            step, again = record_step(variables, optimizer), record_step(restored, optimizer)
            losses = [step(x, x.argmax(1)) for _ in range(60)]
            self.assertLess(losses[-1], losses[0] / 2)
            variables.save(Path(FOLDER.name, "checkpoint"))
            restored.load(Path(FOLDER.name, "checkpoint"))
            self.check(again(x, x.argmax(1)), step(x, x.argmax(1)))
            self.assertEqual(variables.trainable, ["norm.scale", "norm.bias", "w"])

    def test_variables_are_a_mapping(self):
        variables = weft.Variables()
        variables.add("count", [1.0])
        variables["count"] = [5]
        recording = weft.Recording(variables)
        recording.assign("count", recording.variable("count") + 1)
        noise = recording.compile(recording.random_like(X))
        self.assertTrue((noise() != noise()).all())
        self.check(variables["count"], [7])
        self.assertNotIn("other", variables)
        variables.set_trainable("c*", False)
        self.assertEqual(variables.trainable, [])
        self.fails("needs variables", weft.Recording().variable, "count")

    def test_a_loaded_model_is_fine_tuned_and_saved(self):
        recording = weft.Recording()
        product = recording.input("x", "float32", ["batch", 3]) @ np.eye(3, dtype=np.float32)
        network = weft.Model(saved(recording.compile(product), "linear.onnx"))
        self.check(network.apply(X), X)
        variables = weft.Variables()
        variables.add_weights(network)

        def applied():
            recording = weft.Recording(variables)
            x = recording.input("x", "float32", ["batch", 3])
            return recording, x, network.apply(x, variables=variables)

        recording, x, y = applied()
        loss = ops.squared_error(y, 2 * x)
        recording.minimize(loss, 0.01)
        step = recording.compile(loss)
        for _ in range(500):
            step(X)
        recording, _, y = applied()
        self.check(weft.Model(saved(recording.compile(y), "tuned.onnx"))(X), 2 * X, 1e-3)

    def test_gradients(self):
        recording = weft.Recording()
        x = recording.input("x", "float32", [2, 3])
        (slope,) = recording.gradients(x * x + ops.stop_gradient(x), [x])
        self.check(recording.compile(slope)(X), 2 * X)
        self.fails("symbolic|record", x.numpy)


if __name__ == "__main__":
    unittest.main()
