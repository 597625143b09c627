"""Checks a dynamically quantised model against ONNX Runtime, one stage at a time.

A value on the edge of a step may round either way, and the layers after it amplify that until two
right runtimes disagree. So the model is cut wherever it rounds, and weft gets ONNX Runtime's values
at each cut.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from compare import Case, Comparison
from harness import BenchError, output_of
from numpy.typing import NDArray

# So does what Kokoro makes a sine of, which is thousands of radians, and the phase of a spectrum.
ROUNDING_OPS = ("DynamicQuantizeLinear", "DynamicQuantizeLSTM", "Round", "Resize", "STFT")


def peer_values(case: Case, names: list[str]) -> dict[str, NDArray[Any]]:
    model = onnx.load(case.model)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = dict(zip((port.name for port in session.get_inputs()), case.inputs, strict=True))
    return dict(zip(names, session.run(names, inputs), strict=True))


def stage_errors(weft: Path, case: Case) -> dict[str, float]:
    """The rms error of each value that comes to a cut, and of each output."""
    model = onnx.load(case.model)
    graph = model.graph
    cuts = [node for node in graph.node if node.op_type in ROUNDING_OPS]
    fed = [name for node in cuts for name in node.output if name]
    checked = [*dict.fromkeys(node.input[0] for node in cuts), *(p.name for p in graph.output)]
    expected = peer_values(case, list(dict.fromkeys(fed + checked)))
    for node in cuts:
        node.output[:] = [name and f"{name} unused" for name in node.output]
    for name in fed:
        kind = onnx.helper.np_dtype_to_tensor_dtype(expected[name].dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, kind, expected[name].shape))

    with tempfile.TemporaryDirectory() as folder:
        path, inputs = Path(folder, "cut.onnx"), case.inputs + [expected[name] for name in fed]
        onnx.save(model, path)
        run = Comparison(weft, (), replace(case, model=path, inputs=inputs), 1, Path(folder))
        wanted = [word for name in checked for word in ("--output", name)]
        output_of(weft, "run", *run.arguments, *wanted, "-o", folder)
        actual = [np.load(Path(folder, f"output_{k}.npy")) for k in range(len(checked))]
    return {
        name: float(np.linalg.norm(own - expected[name]) / np.linalg.norm(expected[name]))
        for name, own in zip(checked, actual, strict=True)
    }


def check_stages(weft: Path, case: Case) -> None:
    errors = stage_errors(weft, case)
    for name, error in errors.items():
        if not error <= case.tolerance:
            raise BenchError(f"{case.name}: weft differs by {error:.2g} at {name}")
    print(f"{case.name}: the largest error of {len(errors)} stages is {max(errors.values()):.0e}")
