"""Projects outside the checkout that use weft, made of the code in docs/c.md."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/c.md").read_text()
PAGE_URL = "https://example.org/weft.git"
GIT_HOOK_NAMES = {"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"}
MODEL = ROOT / "examples/fashion_mnist/model.onnx"


def snippets(heading, language):
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```$", section, re.M | re.S)


def replaced(text, old, new):
    assert old in text, f"{old!r} is not in:\n{text}"
    return text.replace(old, new)


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"not installed: {', '.join(missing)}")


def attempt(*command, cwd=None, env=None):
    # Under a git hook, GIT_DIR and its like would aim the tests' commits at the real repository.
    variables = {name: value for name, value in os.environ.items() if name not in GIT_HOOK_NAMES}
    # No wrap or package manager may turn to the network.
    variables |= {"GIT_ALLOW_PROTOCOL": "file", "GOPROXY": "off"} | (env or {})
    return subprocess.run(
        command,
        cwd=cwd,
        env={name: str(value) for name, value in variables.items()},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def run(*command, cwd=None, env=None):
    result = attempt(*command, cwd=cwd, env=env)
    assert result.returncode == 0, f"{' '.join(map(str, command))} failed:\n{result.stdout}"
    return result.stdout


class Consumer(unittest.TestCase):
    """Each test has a project folder that holds main.c. `env` is for all that it runs there."""

    env = {}

    @classmethod
    def use_install(cls, prefix, libraries):
        cls.prefix = prefix
        cls.env = {
            "PKG_CONFIG_PATH": libraries / "pkgconfig",
            "LD_LIBRARY_PATH": libraries,
            "CMAKE_PREFIX_PATH": prefix,
        }

    def setUp(self):
        self.project = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        shutil.copy(ROOT / "examples/minimal.c", self.project / "main.c")

    def write(self, name, text):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)

    def run_here(self, *command, **variables):
        return run(*command, cwd=self.project, env=self.env | variables)

    def build_with_shell(self, script):
        self.run_here("sh", "-ec", script)
        return self.project / "app"

    def build_with_cmake(self, text, *arguments):
        self.write("CMakeLists.txt", text)
        self.run_here("cmake", "-S.", "-Bbuild", "-GNinja", "-Werror=dev", *arguments)
        self.run_here("cmake", "--build", "build")
        return self.project / "build/app"

    def build_with_meson(self, text, *arguments):
        self.write("meson.build", text)
        self.run_here("meson", "setup", "build", *arguments)
        self.run_here("meson", "compile", "-C", "build", "app")
        return self.project / "build/app"

    def check_linkage(self, program, shared_from):
        """`shared_from` is a folder above the libweft.so that it loads, or None if it has none."""
        loaded = re.findall(r"(libweft\S*) => (\S+)", self.run_here("ldd", program))
        if shared_from is None:
            self.assertEqual(loaded, [])
        else:
            self.assertEqual([name for name, _ in loaded], ["libweft.so.0"])
            self.assertIn(shared_from, Path(loaded[0][1]).resolve().parents)

    def check(self, program, shared_from=None):
        self.check_linkage(program, shared_from)
        self.assertEqual(self.run_here(program, MODEL), "trousers\n")


class InstalledCases:
    """Cases for a Consumer whose `env` comes from `use_install`."""

    def test_c(self):
        self.check(self.build_with_shell(snippets("pkg-config", "sh")[0]), self.prefix)

    def test_c_with_the_static_library(self):
        self.check(self.build_with_shell(snippets("pkg-config", "sh")[1]))

    @needs("cmake")
    def test_cmake(self):
        self.check(self.build_with_cmake(snippets("CMake", "cmake")[0]), self.prefix)

    @needs("cmake")
    def test_cmake_with_the_static_library(self):
        text = replaced(snippets("CMake", "cmake")[0], "weft::weft", "weft::static")
        self.check(self.build_with_cmake(text))

    def test_meson(self):
        self.check(self.build_with_meson(snippets("Meson", "meson")[0]), self.prefix)

    def test_meson_with_the_static_library(self):
        text = replaced(snippets("Meson", "meson")[0], "('weft')", "('weft', static: true)")
        self.check(self.build_with_meson(text))
