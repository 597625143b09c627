"""What the public C headers declare."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = sorted((ROOT / "include/weft").glob("*.h"))


def without_comments(text):
    """For C, Go and Rust. Strings go too, since they may hold a name or what starts a comment."""
    return re.sub(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', " ", text, flags=re.S)


def read_code(paths):
    return "\n".join(without_comments(path.read_text()) for path in paths)


CODE = read_code(HEADERS)
FUNCTIONS = set(re.findall(r"^WEFT_API [^(;]*?(\w+)\(", CODE, re.M))
