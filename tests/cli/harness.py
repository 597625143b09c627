"""Runs the command that WEFT names, in a folder of each test's own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from formats import identity_model, parse_npy

WEFT = Path(os.environ["WEFT"]).resolve()


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weft é ")))

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return name

    def start(self, *arguments, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache"), "TERM": "xterm"}
        command = [WEFT, *map(str, arguments)]
        return subprocess.Popen(command, env=environment, encoding="utf-8", **defaults | options)

    def finish(self, arguments, status, **options):
        process = self.start(*arguments, **options)
        output, errors = process.communicate()
        self.assertEqual(process.returncode, status, f"{arguments}: {output}{errors}")
        return output, errors

    def weft(self, *arguments):
        """Expects success with nothing on standard error, and gives standard output."""
        output, errors = self.finish(arguments, 0)
        self.assertEqual(errors, "")
        return output

    def assert_fails(self, arguments, *words, status=1):
        """Expects a message with all the words, and gives standard output."""
        output, errors = self.finish(arguments, status)
        for word in ("weft: ", *words):
            self.assertIn(word, errors)
        return output

    def outputs(self, *arguments):
        """The (dtype, shape, values) of each output of `weft run`."""
        with tempfile.TemporaryDirectory() as folder:
            self.weft("run", *arguments, "-o", folder)
            count = len(os.listdir(folder))
            return [parse_npy(Path(folder, f"output_{k}.npy").read_bytes()) for k in range(count)]

    def pass_through(self, data, dtype="f32", shape=None):
        """The arguments that give a file to a model whose output is its input."""
        model = self.write("identity.onnx", identity_model(dtype, shape))
        return [model, "-i", self.write("input file.TXT", data)]

    def read_back(self, data, *options, dtype="f32", shape=None):
        return self.outputs(*self.pass_through(data, dtype, shape), *options)[0]

    def assert_refuses(self, data, *words, options=(), dtype="f32", shape=None):
        arguments = ["run", *self.pass_through(data, dtype, shape), *options]
        self.assert_fails(arguments, "input file.TXT", *words)
