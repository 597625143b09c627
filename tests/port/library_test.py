"""The shared library: its size once it is stripped, what it needs, and what it exports."""

import os
import re
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = Path(os.environ["LIBRARY"])
IS_ELF = LIBRARY.suffix not in (".dll", ".dylib")


def output(*command):
    return subprocess.check_output([*command, LIBRARY], text=True)


def exports_of_mach_o(data):
    offset = 32
    while struct.unpack_from("<I", data, offset)[0] != 2:  # LC_SYMTAB
        offset += struct.unpack_from("<I", data, offset + 4)[0]
    first, count, names = struct.unpack_from("<3I", data, offset + 8)
    symbols = struct.iter_unpack("<IB11x", data[first : first + 16 * count])
    starts = [names + name + 1 for name, kind in symbols if kind == 0x0F]  # external, and defined
    found = {data[start : data.index(0, start)].decode() for start in starts}
    # Zig's linker hides neither its own two symbols nor the new and delete of its static libc++.
    toolchains = r"_mh_dylib_header|__dso_handle|_Z(nw|na|dl|da).*"
    return {name for name in found if not re.fullmatch(toolchains, name)}


def exports():
    if LIBRARY.suffix == ".dylib":
        return exports_of_mach_o(LIBRARY.read_bytes())
    if LIBRARY.suffix == ".dll":
        return set(re.findall(r"^\t\[ *\d+\] (\S+)$", output("objdump", "-p"), re.M))
    # A version's own name is in the section ABS, and an import in UND.
    table = output("readelf", "--dyn-syms", "--wide")
    return set(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\w+)", table))


class Library(unittest.TestCase):
    if int(os.environ["LIMIT_BYTES"]) > 0:

        def test_it_is_within_its_limit(self):
            with tempfile.TemporaryDirectory() as folder:
                stripped = Path(folder, "libweft.so")
                output(os.environ["STRIP"], "-o", stripped)
                size = stripped.stat().st_size
            print(f"The stripped library has {size} bytes.")
            self.assertLessEqual(size, int(os.environ["LIMIT_BYTES"]))

    if IS_ELF:

        def test_it_starts_without_an_opencl_loader(self):
            needed = output("readelf", "--dynamic")
            self.assertIn("libstdc++", needed)
            self.assertEqual("libOpenCL" in needed, os.environ["LINKS_OPENCL"] == "true")

        def test_it_needs_no_newer_glibc_than_it_must(self):
            versions = re.findall(r"Name: GLIBC_(\S+)", output("readelf", "--version-info"))
            self.assertNotIn("ABI_DT_RELR", versions)
            newest = max(tuple(map(int, version.split("."))) for version in versions)
            if oldest := os.environ.get("WEFT_TEST_GLIBC"):
                self.assertLessEqual(newest, tuple(map(int, oldest.split("."))))

    if LIBRARY.suffix == ".dll":

        def test_it_needs_only_what_windows_has(self):
            needed = set(re.findall(r"DLL Name: (\S+)", output("objdump", "-p")))
            waiting = "api-ms-win-core-synch-l1-2-0.dll"
            self.assertEqual(needed, {"ADVAPI32.dll", "KERNEL32.dll", "msvcrt.dll", waiting})

    def test_it_exports_the_functions_of_the_headers_and_nothing_else(self):
        headers = "".join(path.read_text() for path in (ROOT / "include/weft").glob("*.h"))
        declared = set(re.findall(r"^WEFT_API [^;(]*?(\w+)\(", headers, re.M))
        self.assertIn("weft_version", declared)
        self.assertEqual(exports(), declared)


if __name__ == "__main__":
    unittest.main()
