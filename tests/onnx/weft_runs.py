"""Runs a model with the weft command. It gives its outputs, or the values named."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from conformance import DEVICE, WEFT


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
