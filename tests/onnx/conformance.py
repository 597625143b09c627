"""Runs folders of ONNX's own test cases through `weft check`, and judges the outcomes."""

import json
import os
import re
import subprocess
import unittest
from collections import Counter
from pathlib import Path

WEFT = os.environ["WEFT"]
DEVICE_NAME = os.environ.get("WEFT_TEST_DEVICE", "cpu")
DEVICE = ["--device", DEVICE_NAME, "--threads", "1"]
if cache := os.environ.get("WEFT_TEST_CACHE"):
    DEVICE += ["--cache", cache]
needs_device = unittest.skipUnless(
    f'"{DEVICE_NAME}' in subprocess.check_output([WEFT, "devices", "--json"], text=True),
    f"there is no device {DEVICE_NAME}",
)

WEFT_ELEMENT_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}
RANDOM = re.compile(r"test_(bernoulli|training_dropout(?!_zero_ratio))")
# The stored outputs were rounded to 16 bits at every step, or truncated, and the tolerance is about
# one unit in their last place or less. These never count as passed, and must lie within two units.
TWO_UNITS = {
    r"test_attention_.*_bf16(_expanded)?|test_cast_FLOAT_to_BFLOAT16": 2**-6,
    r"test_attention_4d_causal_fp16_expanded": 2**-9,
}


def fields(message, wanted):
    """The values of one field of a protobuf message."""
    position = 0

    def varint():
        nonlocal position
        value = shift = 0
        while True:
            byte = message[position]
            position += 1
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value

    found = []
    while position < len(message):
        number, kind = divmod(varint(), 8)
        if kind == 0:
            value = varint()
        else:
            length = varint() if kind == 2 else {1: 8, 5: 4}[kind]
            value = message[position : position + length]
            position += length
        if number == wanted:
            found.append(value)
    return found


def has_plain_ports(case):
    """Are all inputs and outputs tensors of weft's dtypes? This does not ask weft."""
    (graph,) = fields((case / "model.onnx").read_bytes(), 7)
    for port in fields(graph, 11) + fields(graph, 12):
        tensor_types = [tensor for kind in fields(port, 2) for tensor in fields(kind, 1)]
        if not tensor_types or fields(tensor_types[0], 1)[0] not in WEFT_ELEMENT_TYPES:
            return False
    return True


def check(cases, options, absolute=1e-5, relative=1e-3):
    """Gives each case's report by its name. One that crashes weft raises an exception."""
    if not cases:
        return {}
    limits = ["--rtol", str(relative), "--atol", str(absolute)]
    command = [WEFT, "check", "--json", *DEVICE, *limits, *options, *cases]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode not in (0, 1) or not result.stdout:
        raise RuntimeError(f"weft check ended with {result.returncode}: {result.stderr}")
    return {Path(report["folder"]).name: report for report in json.loads(result.stdout)["cases"]}


@needs_device
class ConformanceTest(unittest.TestCase):
    def assert_conforms(self, folder, min_share, disputed=(), options=()):
        cases = [case for case in sorted(folder.iterdir()) if not RANDOM.match(case.name)]
        fourier = [case for case in cases if re.match("test_(dft|stft)", case.name)]
        reports = check(fourier, options, absolute=2e-3)
        reports |= check([case for case in cases if case not in fourier], options)
        self.assertEqual(len(reports), len(cases))

        counted = {case.name for case in cases if has_plain_ports(case)}
        totals = Counter(reports[name]["outcome"] for name in counted)
        share = totals["passed"] / len(counted)
        print(f"{folder}: {share:.1%} of {len(counted)} pass: {dict(totals)}")
        for pattern, relative in TWO_UNITS.items():
            coarse = [case for case in cases if re.fullmatch(pattern, case.name)]
            reports |= check(coarse, options, relative=relative)
        faults = []
        for name, report in reports.items():
            allowed = ["passed", "wrong" if name in disputed else "refused"]
            line = f"{report['outcome']} {name}: {report['reason']}"
            if report["outcome"] not in allowed or line.endswith(f"refused {name}: "):
                faults.append(line)
        self.assertEqual(len(faults), 0, "\n".join(["", *faults]))
        self.assertGreaterEqual(share, min_share)
