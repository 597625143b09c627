"""A text encoder at new lengths on ONNX Runtime, with the JSON of programs/shapes.cc."""

import argparse
import json
import statistics

import numpy as np
import onnxruntime

from peers.inference import bind_to, onnxruntime_session, time_ms

WARM_RUNS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("threads", type=int)
    parser.add_argument("lengths", type=int, nargs="+")
    args = parser.parse_args()

    session = onnxruntime_session(args.model, args.threads)
    runs = {}
    for length in args.lengths:
        inputs = [np.ones((1, length), np.int64)] * len(session.get_inputs())
        run, _ = bind_to(session, inputs)
        first_ms = time_ms(run)
        warm_ms = statistics.median(time_ms(run) for _ in range(WARM_RUNS))
        runs[length] = {"first_ms": first_ms, "warm_ms": warm_ms}
    print(json.dumps({"version": onnxruntime.__version__, "runs": runs}))


if __name__ == "__main__":
    main()
