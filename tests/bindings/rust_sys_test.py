"""weft-sys agrees with the C headers: rust_sys_test.py C_COMPILER...

Each Rust declaration is restated as an assertion in C, for the C compiler to judge.
"""

import platform
import re
import subprocess
import sys
import unittest

from headers import CONSTANTS, FUNCTIONS, HEADERS, ROOT, read_code

COMPILER = sys.argv[1:] or ["cc"]
# Only a 32-bit target tells size_t from uint64_t.
TARGETS = [[], ["-m32"]] if platform.machine() == "x86_64" else [[]]
RUST = " ".join(read_code((ROOT / "bindings/rust/weft-sys/src").glob("*.rs")).split())
PRIMITIVES = {
    "c_void": "void",
    "c_char": "char",
    "c_int": "int",
    "usize": "size_t",
    "f32": "float",
    "f64": "double",
    "i32": "int32_t",
    "u32": "uint32_t",
    "i64": "int64_t",
    "u64": "uint64_t",
}
# `read_code` has taken out the "C" after each `extern`.
FUNCTION = r"\((.*)\)(?: -> (.*))?"


def named_types(text):
    """The (name, type) pairs of a list of fields or arguments."""
    items, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if letter == "," and depth == 0:
            items.append("")
        else:
            items[-1] += letter
    return [item.strip().removeprefix("pub ").split(": ", 1) for item in items if item.strip()]


def c_function(arguments, result):
    types = ", ".join(c_type(rust) for _, rust in named_types(arguments))
    return f"__typeof__({c_type(result or 'c_void')} ({types or 'void'}))"


def c_type(rust):
    rust = rust.strip(" ,")
    if match := re.fullmatch(r"\*(const|mut) (.*)", rust):
        return f"__typeof__({'const' if match[1] == 'const' else ''} {c_type(match[2])}*)"
    if match := re.fullmatch(r"\[(.*); (\w+)\]", rust):
        return f"__typeof__({c_type(match[1])}[{match[2]}])"
    if match := re.fullmatch(rf"Option< ?unsafe extern fn{FUNCTION},? ?>", rust):
        return f"__typeof__({c_function(match[1], match[2])}*)"
    return PRIMITIVES.get(rust, rust)


def same_type(c, rust):
    return f"__builtin_types_compatible_p(__typeof__({c}), {rust})"


def struct_claims(name, fields):
    """`repr(C)` lays out fields as C does, so a C struct of the same fields stands for Rust's."""
    twin = f"struct rust_{name}"
    members = " ".join(f"{c_type(rust)} {field};" for field, rust in fields)
    yield name, f"sizeof({name}) == sizeof({twin} {{ {members} }})"
    # A field that Rust lacks could hide in the padding at the end.
    last = fields[-1][0]
    yield name, f"offsetof({name}, {last}) + sizeof((({name}*)0)->{last}) == sizeof({name})"
    for field, rust in fields:
        yield f"{name}.{field}", f"offsetof({name}, {field}) == offsetof({twin}, {field})"
        yield f"{name}.{field}", same_type(f"(({name}*)0)->{field}", c_type(rust))


def claims(rust):
    """Pairs of a name and a C expression that must be true."""
    for name, value in re.findall(r"pub const (\w+): \w+ = (-?\d+);", rust):
        yield name, f"{name} == {value}"
    for name, target in re.findall(r"pub type (\w+) = ([^;]*);", rust):
        yield name, same_type(name, c_type(target))
    for name, signature in re.findall(r"pub fn (\w+)([^;]*);", rust):
        yield name, same_type(name, c_function(*re.fullmatch(FUNCTION, signature).groups()))
    for attributes, name, body in re.findall(r"((?:#\[\S*[^]]*] )*)pub struct (\w+) {(.*?)}", rust):
        yield name, str(int("#[repr(C)]" in attributes))
        yield from struct_claims(name, named_types(body))


def disagreements(rust, target):
    lines = [f"#include <weft/{header.name}>" for header in HEADERS]
    for names in re.findall(r"opaque!\((.*?)\);", rust):
        lines += [f"typedef struct {name} {name};" for name in re.findall(r"\w+", names)]
    lines += [f'_Static_assert({claim}, "<{name}>");' for name, claim in claims(rust)]
    flags = ["-std=c11", "-ffreestanding", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc", "-"]
    result = subprocess.run(
        [*COMPILER, *target, *flags],
        input="\n".join(lines),
        capture_output=True,
        text=True,
        check=False,
    )
    return result.stderr if result.returncode != 0 else ""


class RustSys(unittest.TestCase):
    def test_declares_every_function_and_constant(self):
        self.assertEqual(set(re.findall(r"pub fn (\w+)", RUST)), FUNCTIONS)
        self.assertEqual(set(re.findall(r"pub const (\w+)", RUST)), CONSTANTS)

    def test_signatures_layouts_and_values_are_those_of_the_headers(self):
        for target in TARGETS:
            errors = disagreements(RUST, target)
            self.assertFalse(errors, errors)

    def test_notices_each_kind_of_mistake(self):
        for right, wrong, name in [
            ("WEFT_DIM_KEEP: i32 = -2", "WEFT_DIM_KEEP: i32 = 2", "WEFT_DIM_KEEP"),
            ("weft_dtype = i32", "weft_dtype = u32", "weft_dtype"),
            ("message: *const c_char)>", ")>", "weft_log_fn"),
            ("weft_features() -> u32", "weft_features()", "weft_features"),
            ("weft_error_code(error: *const", "weft_error_code(error: *mut", "weft_error_code"),
            ("pub bias: f32, pub scale", "pub scale: f32, pub bias", "weft_lrn_options.bias"),
            ("pub flops: f64", "pub flops: u64", "weft_step_info.flops"),
            ("[c_char; 256]", "[c_char; 255]", "weft_device_info.features"),
            ("pub beta: f32, pub reserved: u32", "pub beta: f32", "weft_lrn_options"),
            ("#[repr(C)] #[derive", "#[derive", "weft_conv_options"),
        ]:
            self.assertIn(f"<{name}>", disagreements(RUST.replace(right, wrong), []), wrong)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
