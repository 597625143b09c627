"""Installs the build into a temporary folder, and uses it as another project would."""

import json
import os
import re
import shlex
import shutil
import struct
import tempfile
import unittest
from pathlib import Path

from consumers import MODEL, ROOT, Consumer, InstalledCases, needs, replaced, run, snippets

BUILD = Path(os.environ["BUILD_DIR"])
OPTIONS = {
    option["name"]: option["value"]
    for option in json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
}
VERSION = json.loads((BUILD / "meson-info/intro-projectinfo.json").read_text())["version"]


class Install(InstalledCases, Consumer):
    """The tree is not at the prefix that it was built for, so this tests moving it too."""

    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        run("meson", "install", "-C", BUILD, "--no-rebuild", env={"DESTDIR": folder})
        prefix = folder / OPTIONS["prefix"].lstrip("/")
        cls.libraries = prefix / OPTIONS["libdir"]
        cls.use_install(prefix, cls.libraries)
        # Unlike the CMake package, a pkg-config file names its prefix.
        file = cls.libraries / "pkgconfig/weft.pc"
        file.write_text(replaced(file.read_text(), "prefix=/", f"prefix={folder}/"))

    def test_cpp_with_either_library(self):
        self.write("main.cc", snippets("C++", "cpp")[0])
        compile_line = "c++ -std=c++17 -Wall -Wextra -Werror -c main.cc $(pkg-config --cflags weft)"
        self.run_here("sh", "-ec", compile_line)
        for line, origin in zip(snippets("pkg-config", "sh"), [self.prefix, None], strict=True):
            program = self.build_with_shell(replaced(line, "cc main.c", "c++ main.o"))
            self.check_linkage(program, origin)
            self.assertRegex(self.run_here(program, MODEL), r"^f32\[1,10\] {{-?\d")

    def test_the_command_runs_from_where_it_is_installed(self):
        self.assertEqual(self.run_here("pkg-config", "--modversion", "weft"), f"{VERSION}\n")
        command = self.prefix / OPTIONS["bindir"] / "weft"
        output = self.run_here(command, "--version", LD_LIBRARY_PATH="")
        self.assertEqual(output, f"weft {VERSION}\n")

    def test_exactly_the_declared_functions_are_exported(self):
        headers = (self.prefix / OPTIONS["includedir"] / "weft").glob("*.h")
        text = "".join(header.read_text() for header in headers)
        declared = set(re.findall(r"^WEFT_API [^(;]*\b(weft_\w+)\(", text, re.M))
        symbols = run("nm", "--dynamic", "--defined-only", self.libraries / "libweft.so")
        self.assertIn("weft_model_run", declared)
        # Some linkers also define a symbol for each version.
        exported = re.findall(r" [^A] (\S+)$", symbols, re.M)
        self.assertEqual({name.partition("@@weft_")[0] for name in exported}, declared)

    def find_package(self, arguments="", before=""):
        """What find_package(weft ARGUMENTS) gives: weft::weft's library, or why there is none."""
        self.write(
            "CMakeLists.txt",
            f"""cmake_minimum_required(VERSION 3.19)
            project(app C)
            {before}
            find_package(weft {arguments} QUIET NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)
            if(weft_FOUND)
              find_package(weft REQUIRED)
              get_target_property(result weft::weft INTERFACE_LINK_LIBRARIES)
            else()
              set(result "not found. ${{weft_NOT_FOUND_MESSAGE}}")
            endif()
            file(WRITE result "${{result}}")""",
        )
        self.run_here("cmake", "-S.", "-Bbuild", "-GNinja", "-Werror=dev", "-Uweft_*")
        return (self.project / "result").read_text().strip()

    @needs("cmake")
    def test_cmake_takes_any_release_that_is_new_enough(self):
        for request in ["", "0.0.1", f"{VERSION} EXACT", f"0.0.1...{VERSION}", "0.0.1...<999"]:
            self.assertEqual(self.find_package(request), "weft::shared", request)
        for request in ["999", "0.0.1 EXACT", f"0.0.1...<{VERSION}", "0.0.1...0.0.2"]:
            self.assertEqual(self.find_package(request), "not found.", request)
        other_pointers = f"set(CMAKE_SIZEOF_VOID_P {12 - struct.calcsize('P')})"
        self.assertEqual(self.find_package(before=other_pointers), "not found.")

    @needs("cmake")
    def test_cmake_says_why_a_component_is_missing(self):
        self.assertEqual(self.find_package("COMPONENTS shared static"), "weft::shared")
        self.assertEqual(self.find_package("OPTIONAL_COMPONENTS other"), "weft::shared")
        self.assertIn("weft::other is not installed", self.find_package("COMPONENTS other"))
        if self.run_here("pkg-config", "--print-requires-private", "weft").strip():
            hide_libraries = "set(CMAKE_FIND_LIBRARY_SUFFIXES .none)"
            self.assertEqual(self.find_package("", hide_libraries), "weft::shared")
            result = self.find_package("COMPONENTS static", hide_libraries)
            self.assertRegex(result, r"weft::static needs lib\w+, which was not found")


class Subproject(Consumer):
    """Only configures; tests/project/consumer_test.py builds one."""

    def setUp(self):
        super().setUp()
        shutil.copytree(
            ROOT,
            self.project / "subprojects/weft",
            ignore=shutil.ignore_patterns(".*", "build", "build-*", "target"),
        )

    def test_a_c_project_links_the_static_library_with_the_cpp_runtime(self):
        # Without OpenCL the library is made of objects alone, which do not tell their language.
        text = replaced(snippets("Meson", "meson")[0], "('weft')", "('weft', static: true)")
        self.write("meson.build", text)
        options = ["--force-fallback-for=weft", "-Dweft:opencl=disabled"]
        self.run_here("meson", "setup", "build", *options)
        link = self.run_here("ninja", "-C", "build", "-t", "commands", "-s", "app")
        self.assertIn("libweft.a", link)
        self.assertRegex(link, r"\+\+")

    def test_a_debug_project_gets_a_fast_library_and_nothing_else(self):
        self.write("meson.build", snippets("Meson", "meson")[0])
        hostile = ["-Dcpp_std=c++11", "-Dcpp_eh=none", "-Dcpp_rtti=false", "-Dcpp_args=-ffast-math"]
        options = ["--force-fallback-for=weft", "--fatal-meson-warnings", "--buildtype=debug"]
        self.run_here("meson", "setup", "build", *options, *hostile)

        def introspect(name):
            return json.loads((self.project / f"build/meson-info/intro-{name}.json").read_text())

        self.assertEqual(introspect("tests"), [])
        programs = [t["name"] for t in introspect("targets") if t["type"] == "executable"]
        self.assertEqual(programs, ["app"])
        # A unit's name chooses its flags, and must not depend on where weft lies.
        self.assertIn("capi", [target["name"] for target in introspect("targets")])

        units = json.loads((self.project / "build/compile_commands.json").read_text())
        units = [unit for unit in units if re.match(r"subprojects/weft/lib\w+\.a", unit["output"])]
        self.assertEqual(sum("src_ops" in unit["output"] for unit in units), 1)
        for unit in units:
            flags = shlex.split(unit["command"])
            for pattern, allowed in [
                ("-O.", ["-O2", "-Os"]),
                ("-std=.*", ["-std=c++20"]),
                ("-f(no-)?fast-math", ["-fno-fast-math"]),
                ("-ffp-contract=.*", ["-ffp-contract=off"]),
            ]:
                last = [flag for flag in flags if re.fullmatch(pattern, flag)][-1]
                self.assertIn(last, allowed, unit["file"])
            self.assertNotIn("-fno-exceptions", flags, unit["file"])


if __name__ == "__main__":
    unittest.main()
