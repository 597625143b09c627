"""A model at new shapes on ONNX Runtime, with the arguments and the JSON of programs/shapes.cc."""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime

from peers.inference import bind_to, onnxruntime_session, time_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("threads", type=int)
    parser.add_argument("warm_runs", type=int)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()

    start = time.perf_counter()
    session = onnxruntime_session(args.model, args.threads)
    load_ms = 1000 * (time.perf_counter() - start)
    runs = []
    for folder in args.folders:
        inputs = [np.load(folder / f"input_{k}.npy") for k in range(len(session.get_inputs()))]
        run, outputs = bind_to(session, inputs)
        first_ms = time_ms(run)
        warm_ms = statistics.median(time_ms(run) for _ in range(args.warm_runs))
        runs.append({"first_ms": first_ms, "warm_ms": warm_ms, "elements": outputs()[0].size})
    print(json.dumps({"version": onnxruntime.__version__, "load_ms": load_ms, "runs": runs}))


if __name__ == "__main__":
    main()
