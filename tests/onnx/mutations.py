"""Changes a conformance case's attributes, and its inputs' shapes, dtypes and values."""

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

SMALL = [-3, -2, -1, 0, 0, 1, 1, 2, 2, 3, 4, 5]
HUGE = [9, 65536, 2**31, 2**32 + 1, 2**62, 2**63 - 1, -(2**31) - 1, -(2**63)]
REALS = [0, -1, 0.5, 2.5, 1e-30, 1e9, 1e30, -1e30, np.inf, -np.inf, np.nan]
DTYPES = ["f2", "f4", "f8", "i1", "u1", "i4", "i8", "u8", "?"]


class Mutator:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def integer(self):
        return self.pick(self.pick([SMALL, SMALL, HUGE]))

    def change_attribute(self, node, opset):
        schema = onnx.defs.get_schema(node.op_type, opset)
        if not schema.attributes:
            return
        name = self.pick(sorted(schema.attributes))
        old = next((a for a in node.attribute if a.name == name), None)
        kind = int(schema.attributes[name].type)
        if kind == AttributeProto.INT:
            value = self.integer()
        elif kind == AttributeProto.FLOAT:
            value = float(self.pick(REALS))
        elif kind == AttributeProto.INTS:
            value = list(old.ints) if old and old.ints else [1] * self.pick([1, 2, 2, 4])
            value[self.random.integers(len(value))] = self.integer()
        else:
            value = None
        if old:
            node.attribute.remove(old)
        if value is not None:
            node.attribute.append(helper.make_attribute(name, value))

    def changed(self, x):
        shape = list(x.shape)
        how = self.pick(["value", "value", "value", "extent", "extent", "rank", "dtype"])
        if how == "dtype":
            return x.astype(self.pick(DTYPES))
        if how == "value" and x.size > 0:
            x = x.copy()
            value = self.integer() if x.dtype.kind in "iub" else self.pick(REALS)
            x.flat[self.random.integers(x.size)] = np.array(value).astype(x.dtype)
            return x
        if how == "extent" and shape:
            shape[self.random.integers(len(shape))] = self.pick([0, 0, 1, 2, 3, 7])
        else:
            shape = self.pick([[], shape[1:], shape[:-1], [1, *shape], [*shape, 2]])
        return np.resize(x, shape)

    def mutate(self, case):
        """Gives a model that declares no shapes, and its inputs. Some have become constants."""
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        graph = model.graph
        values = [np.asarray(value) for value in case.data_sets[0][0]]
        for _ in range(self.pick([1, 1, 2, 3])):
            index = self.random.integers(len(values) + 1)
            if index < len(values):
                values[index] = self.changed(values[index])
            else:
                self.change_attribute(graph.node[0], model.opset_import[0].version)
        names = [port.name for port in graph.input]
        graph.ClearField("input")
        inputs = {}
        for name, value in zip(names, values, strict=True):
            tensor = numpy_helper.from_array(value, name)
            if self.random.integers(2):
                graph.initializer.append(tensor)
            else:
                graph.input.append(helper.make_tensor_value_info(name, tensor.data_type, None))
                inputs[name] = value
        for port in graph.output:
            port.ClearField("type")
        return model, inputs
