"""OpenCL through the command: separate processes, a machine without a driver, and the tuner."""

import json
import os
import re
import unittest
from pathlib import Path
from unittest import mock

from harness import CommandTest

MODEL = Path(__file__).resolve().parents[2] / "examples/fashion_mnist/model.onnx"


class OpenClTest(CommandTest):
    def setUp(self):
        super().setUp()
        # The harness moves XDG_CACHE_HOME for each test. PoCL's own cache may stay, to save time.
        shared = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pocl/kcache"
        self.enterContext(mock.patch.dict(os.environ, {"POCL_CACHE_DIR": str(shared)} | os.environ))
        pixels = bytes(x * y % 251 for y in range(28) for x in range(28))
        self.model = [MODEL, "-i", self.write("image.pgm", b"P5 28 28 255\n" + pixels)]

    def start_run(self):
        return self.start("run", *self.model, "--device", "opencl", "--cache", "kernels", "-v")

    def builds_of(self, process):
        _, notes = process.communicate()
        self.assertEqual(process.returncode, 0, notes)
        return notes.count("opencl: built ")

    def assert_agrees_with_cpu(self):
        ((_, _, expected),) = self.outputs(*self.model)
        ((_, _, actual),) = self.outputs(*self.model, "--device", "opencl", "--cache", "kernels")
        for want, got in zip(expected, actual, strict=True):
            self.assertAlmostEqual(got, want, delta=1e-4)


class Quick(OpenClTest):
    def test_processes_share_a_cache_and_mend_it(self):
        racing = [self.start_run(), self.start_run()]
        self.assertGreater(sum(map(self.builds_of, racing)), 0)
        files = list((self.folder / "kernels").iterdir())
        self.assertEqual({path.suffix for path in files}, {".program", ".passed"})
        self.assertEqual(self.builds_of(self.start_run()), 0)

        # The self-test's program is the oldest, and is not needed again.
        newest = max((self.folder / "kernels").glob("*.program"), key=os.path.getmtime)
        newest.write_bytes(newest.read_bytes()[:-100])
        self.assertEqual(self.builds_of(self.start_run()), 1)
        self.assert_agrees_with_cpu()

    def test_devices_says_what_each_can_do(self):
        device = json.loads(self.weft("devices", "--json"))[1]
        self.assertEqual(device["id"], "opencl:0")
        self.assertRegex(device["features"], r"^OpenCL \d\.\d, [cg]pu, .*work-groups of \d+")

    def test_without_a_driver_the_cpu_works(self):
        (self.folder / "no vendors").mkdir()
        os.environ["OCL_ICD_VENDORS"] = str(self.folder / "no vendors")
        os.environ.pop("OCL_ICD_FILENAMES", None)
        self.assertEqual(
            [each["id"] for each in json.loads(self.weft("devices", "--json"))], ["cpu"]
        )
        self.assertEqual(len(self.outputs(*self.model)), 1)
        self.assert_fails(["run", *self.model, "--device", "opencl"], "no OpenCL driver")
        self.assert_fails(["tune"], "no OpenCL driver")


class Slow(OpenClTest):
    def test_no_step_of_a_real_model_falls_back(self):
        if not (models := os.environ.get("WEFT_TEST_MODELS")):
            self.skipTest("WEFT_TEST_MODELS is not set")
        for model in sorted(Path(models).glob("*/model.onnx")):
            inputs = sorted(model.parent.glob("test_data_set_0/input_*.pb"))
            arguments = [model, *(part for path in inputs for part in ("-i", path))]
            arguments += ["--device", "opencl", "--cache", os.environ["WEFT_TEST_CACHE"]]
            report = json.loads(self.weft("bench", *arguments, "--runs", 1, "--profile", "--json"))
            self.assertEqual({step["device"] for step in report["profile"]}, {"opencl:0"}, model)

    def test_tune_stores_its_winners_and_models_use_them(self):
        report = self.weft("tune", "--cache", "kernels")
        self.assertNotIn("passed over", report)
        winners = dict(re.findall(r"^(\w+) products\n(?:  .*\n)*\* (\w+)", report, re.M))
        self.assertEqual(set(winners), {"large", "small", "narrow"})

        (path,) = (self.folder / "kernels").glob("*.tuning")
        stored = {key: int(n) for key, n in re.findall(r"^(\S+) (\d+)$", path.read_text(), re.M)}
        for size, name in winners.items():
            pixels = stored[f"{size}.rows"] * stored[f"{size}.group_rows"]
            vectors = stored[f"{size}.vectors"] * stored[f"{size}.group_columns"]
            self.assertTrue(name.endswith(f"{pixels}x{vectors * stored['vector_width']}"), name)

        steps = self.weft(
            "bench",
            *self.model,
            "--device",
            "opencl",
            "--cache",
            "kernels",
            "--profile",
            "--runs",
            1,
        )
        used = set(re.findall(r"(?:direct|tiled)\d+x\d+", steps))
        self.assertTrue(used and used <= set(winners.values()), steps)
        self.assert_agrees_with_cpu()


if __name__ == "__main__":
    unittest.main()
