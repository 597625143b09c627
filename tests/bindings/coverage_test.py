"""Each binding uses every function of the C API, or says in its unbound.txt why not."""

import re
import unittest

from headers import FUNCTIONS, ROOT, read_code, without_comments


def complaints(functions, used, unbound):
    reasons = {}
    found = []
    for line in unbound.splitlines():
        if not line.strip() or line.startswith("#"):
            continue
        name, *reason = line.split(maxsplit=1)
        if name in reasons:
            found.append(f"{name} is listed twice")
        elif name not in functions:
            found.append(f"{name} is listed, but is no function of the C API")
        elif name in used:
            found.append(f"{name} is listed, but is bound")
        elif not reason:
            found.append(f"{name} is listed without a reason")
        reasons[name] = reason
    missing = sorted(functions - used - reasons.keys())
    return found + [f"{name} is neither bound nor listed in unbound.txt" for name in missing]


class Coverage(unittest.TestCase):
    def check(self, folder, used):
        found = complaints(FUNCTIONS, set(used), (folder / "unbound.txt").read_text())
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_rust(self):
        folder = ROOT / "bindings/rust"
        self.check(folder, re.findall(r"\bsys::(\w+)", read_code(folder.glob("weft/src/**/*.rs"))))

    def test_go(self):
        folder = ROOT / "bindings/go"
        sources = set(folder.glob("*.go")) - set(folder.glob("*_test.go"))
        used = re.findall(r"\bC\.(\w+)", read_code(sources))
        for source in sources:
            if preamble := re.search(r'^/\*(.*?)\*/\nimport "C"', source.read_text(), re.M | re.S):
                used += re.findall(r"(\w+)\(", without_comments(preamble[1]))
        self.check(folder, used)

    def test_python(self):
        folder = ROOT / "bindings/python"
        native = read_code(folder.glob("native/*"))
        package = "".join(path.read_text() for path in folder.glob("weft/**/*.py"))
        bound = set(re.findall(r"BIND\((weft_\w+)\)", native))
        self.assertEqual(bound, set(re.findall(r"_native\.(weft_\w+)", package)))
        self.check(folder, re.findall(r"\bweft_\w+", native))

    def test_finds_each_kind_of_gap(self):
        for unbound, expected in [
            ("# Why.\n\nb  a reason", []),
            ("", ["b is neither bound nor listed in unbound.txt"]),
            ("b ", ["b is listed without a reason"]),
            ("b why\nb why", ["b is listed twice"]),
            ("b why\na why", ["a is listed, but is bound"]),
            ("b why\nc why", ["c is listed, but is no function of the C API"]),
        ]:
            self.assertEqual(complaints({"a", "b"}, {"a"}, unbound), expected)

    def test_a_comment_or_a_string_binds_nothing(self):
        code = 'a /* b\n c */ "// \\" d" e // f\n g'
        self.assertEqual(without_comments(code).split(), ["a", "e", "g"])


if __name__ == "__main__":
    unittest.main()
