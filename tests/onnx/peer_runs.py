"""Runs a model on weft and on ONNX Runtime. Both give its outputs, or the values named."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from conformance import DEVICE, WEFT

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(3)


def run_peer(model, inputs, names=None):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(names, inputs)


def run_weft(model, inputs, names=(), options=()):
    with tempfile.TemporaryDirectory() as folder:
        command = [WEFT, "run", model, *DEVICE, *options, "-o", folder]
        for name in names:
            command += ["--output", name]
        for key, array in inputs.items():
            np.save(Path(folder, f"{key}.npy"), array)
            command += ["-i", f"{key}={folder}/{key}.npy"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        count = len(os.listdir(folder)) - len(inputs)
        return [np.load(Path(folder, f"output_{k}.npy")) for k in range(count)]
