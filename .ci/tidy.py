"""Runs clang-tidy on the given sources, on all cores: tidy.py BUILD_FOLDER SOURCE..."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Each saves time on every file and hides none of the project's code.
EXTRA_ARGUMENTS = [
    # Kernels are read for one Highway target, not once for each.
    "-UHWY_COMPILE_ALL_ATTAINABLE",
    "-DHWY_COMPILE_ONLY_STATIC",
    # The bodies of the libraries' templates are read only where they are used.
    "-fdelayed-template-parsing",
    # Warnings are the compiler's job.
    "-w",
]
UNKNOWN_TO_CLANG = re.compile("-freorder-blocks-algorithm=simple|-mstringop-strategy=libcall")


def generate_sources(build: Path) -> None:
    """Makes the files that sources include, and brings the list of compile commands up to date."""
    subprocess.run(["ninja", "--quiet", "-C", build, "build.ninja"], check=True)
    targets = json.loads((build / "meson-info" / "intro-targets.json").read_text())
    generated = [
        os.path.relpath(path, build)
        for target in targets
        if target["type"] == "custom"
        for path in target["filename"]
        if path.endswith((".h", ".inc"))
    ]
    if generated:
        subprocess.run(["ninja", "--quiet", "-C", build, *generated], check=True)


def write_database(build: Path, folder: Path) -> set[Path]:
    """Keeps one command for each unit, since clang-tidy would run them all."""
    commands = json.loads((build / "compile_commands.json").read_text())
    by_source = {Path(entry["directory"], entry["file"]).resolve(): entry for entry in commands}
    folder.mkdir(exist_ok=True)
    text = json.dumps(list(by_source.values()))
    (folder / "compile_commands.json").write_text(UNKNOWN_TO_CLANG.sub("", text))
    return set(by_source)


def sources_in(unit: Path) -> set[Path]:
    """Meson's unity files include the sources that they stand for."""
    if "-unity" not in unit.name:
        return {unit}
    return {(unit.parent / name).resolve() for name in re.findall(r"<(.*)>", unit.read_text())}


def tidy(database: Path, source: Path) -> bool:
    extra = [f"--extra-arg={argument}" for argument in EXTRA_ARGUMENTS]
    command = ["clang-tidy-19", "--quiet", "-p", str(database), *extra, str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    database = build / "tidy"
    generate_sources(build)
    wanted = {Path(name).resolve() for name in sys.argv[2:]}
    contents = {unit: sources_in(unit) & wanted for unit in write_database(build, database)}
    for source in sorted(wanted.difference(*contents.values())):
        name = os.path.relpath(source)
        print(f"SKIPPED: clang-tidy on {name}, which this configuration does not build")
    units = [unit for unit in contents if contents[unit]]
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in contents[unit]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda unit: tidy(database, unit), units))
    print(f"clang-tidy: {passed.count(False)} of {len(passed)} units have findings")
    return int(not passed or not all(passed))


if __name__ == "__main__":
    sys.exit(main())
