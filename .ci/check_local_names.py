"""Checks that no two sources of one unit of compilation have a file-local function of one name.

    check_local_names.py ROOT

The compiler refuses a second type, variable or function of the same signature. It takes any other
function for an overload, and a call could then reach a neighbour's function only in a unity build.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

TOPS = ("src", "opencl", "capi", "tools")  # in these, a folder is one unit
LOCAL_BLOCK = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
# clang-format starts a function in the first column. A method's name follows `::`, not a space.
FUNCTION = re.compile(r"^(?!using |static_assert)[\w[][^=(\n]*?[ *&]([a-z]\w*)\(", re.M)


def local_functions(code: str) -> set[str]:
    return {name for block in LOCAL_BLOCK.findall(code) for name in FUNCTION.findall(block)}


def main() -> int:
    root = Path(sys.argv[1])
    owners: dict[tuple[Path, str], list[str]] = defaultdict(list)
    for path in sorted(path for top in TOPS for path in (root / top).rglob("*.cc")):
        code = path.read_text()
        if "HWY_TARGET_INCLUDE" in code:  # compiled on its own
            continue
        for name in sorted(local_functions(code)):
            owners[path.parent.relative_to(root), name].append(path.name)
    clashes = {key: files for key, files in owners.items() if len(files) > 1}
    for (folder, name), files in clashes.items():
        print(f"{folder}: {name} is a file-local function of {' and of '.join(files)}")
    return int(bool(clashes))


if __name__ == "__main__":
    sys.exit(main())
