"""Installs the build into a temporary folder, and uses it as another project would."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD_DIR"])
OPTIONS = {
    option["name"]: option["value"]
    for option in json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
}


def run(*command, **variables):
    return subprocess.check_output(command, env=os.environ | variables, text=True)


class Install(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("meson", "install", "-C", BUILD, "--no-rebuild", DESTDIR=str(cls.folder))
        cls.prefix = cls.folder / OPTIONS["prefix"].lstrip("/")
        cls.libraries = cls.prefix / OPTIONS["libdir"]

    def pkg_config(self, *arguments):
        prefix = f"--define-variable=prefix={self.prefix}"
        path = str(self.libraries / "pkgconfig")
        return shlex.split(run("pkg-config", prefix, *arguments, "weft", PKG_CONFIG_PATH=path))

    def build_example(self, flags):
        program = self.folder / "minimal"
        if OPTIONS["b_sanitize"] != "none":
            flags = [*flags, f"-fsanitize={OPTIONS['b_sanitize']}"]
        strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
        run("cc", *strict, ROOT / "examples/minimal.c", "-o", program, *flags)
        return program

    def check_example(self, program, **variables):
        model = ROOT / "examples/fashion_mnist/model.onnx"
        self.assertEqual(run(program, model, **variables), "trousers\n")

    def test_a_c_program_links_the_shared_library(self):
        program = self.build_example(self.pkg_config("--cflags", "--libs"))
        self.assertIn("libweft.so.0", run("readelf", "--dynamic", program))
        self.check_example(program, LD_LIBRARY_PATH=str(self.libraries))

    def test_a_c_program_links_the_static_library(self):
        flags = self.pkg_config("--cflags", "--libs", "--static")
        program = self.build_example(["-l:libweft.a" if f == "-lweft" else f for f in flags])
        self.assertNotIn("libweft", run("readelf", "--dynamic", program))
        self.check_example(program)

    def test_the_command_runs_from_where_it_is_installed(self):
        version = self.pkg_config("--modversion")[0]
        command = self.prefix / OPTIONS["bindir"] / "weft"
        self.assertEqual(run(command, "--version", LD_LIBRARY_PATH=""), f"weft {version}\n")

    def test_exactly_the_declared_functions_are_exported(self):
        headers = (self.prefix / OPTIONS["includedir"] / "weft").glob("*.h")
        text = "".join(header.read_text() for header in headers)
        declared = set(re.findall(r"^WEFT_API [^(;]*\b(weft_\w+)\(", text, re.M))
        symbols = run("nm", "--dynamic", "--defined-only", self.libraries / "libweft.so")
        self.assertIn("weft_model_run", declared)
        # Some linkers also define a symbol for each version.
        exported = re.findall(r" [^A] (\S+)$", symbols, re.M)
        self.assertEqual({name.partition("@@weft_")[0] for name in exported}, declared)


if __name__ == "__main__":
    unittest.main()
