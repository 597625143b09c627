"""A program in each ecosystem runs a model, from the release archive and from a git URL.

Both are made of the working tree as it is, with its uncommitted changes.
"""

import hashlib
import os
import shlex
import shutil
import sys
import tempfile
import time
import unittest
from pathlib import Path

from consumers import (
    PAGE_URL,
    ROOT,
    Consumer,
    InstalledCases,
    attempt,
    needs,
    replaced,
    run,
    snippets,
)

HERE = Path(__file__).resolve().parent
RUST_PROGRAM = ROOT / "bindings/rust/weft/examples/classify.rs"
GO_PROGRAM = ROOT / "bindings/go/examples/classify/main.go"
# The SIMD targets make no difference to a consumer, and take most of the time of a build.
NO_SIMD = "simd=[]"

scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(scratch.name).resolve()
REPOSITORY = SCRATCH / "weft.git"
URL = REPOSITORY.as_uri()


def commit_working_tree():
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in set(listing.split("\0")):
        if (ROOT / name).is_file():
            (REPOSITORY / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, REPOSITORY / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ["init", "add --all --force", "commit --message=Release", "tag v0.2.0"]:
        run(*git, *command.split(), cwd=REPOSITORY, env={"GIT_CONFIG_GLOBAL": os.devnull})


def remove_older_files(folder, seconds):
    for file in folder.glob("*/*"):
        if file.stat().st_mtime < seconds:
            file.unlink()


def setUpModule():
    unittest.addModuleCleanup(scratch.cleanup)
    commit_working_tree()

    # Compiled objects stay for the next run, until one has no use for them.
    objects = Path(os.environ["BUILD_DIR"]).resolve() / "consumer_objects"
    store = objects / hashlib.sha256(run("c++", "--version").encode()).hexdigest()[:16]
    store.mkdir(parents=True, exist_ok=True)
    unittest.addModuleCleanup(remove_older_files, objects, time.time() - 1)
    launcher = [sys.executable, "-S", str(HERE / "compile_once.py"), str(store), "c++"]
    os.environ["CXX"] = shlex.join(launcher)


def install(folder, first_line):
    """Follows the manual, after `first_line` has entered the sources. Gives the prefix."""
    commands = snippets("Install", "sh")[0].partition("\n")[2]
    commands = replaced(commands, "meson setup build", f"meson setup build '-D{NO_SIMD}'")
    folder.mkdir()
    run("sh", "-ec", f"{first_line}\n{commands}", cwd=folder, env={"PREFIX": folder / "prefix"})
    return folder / "prefix"


class Bindings(Consumer):
    def build_with_cargo(self, source, **variables):
        package = '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'
        self.write("Cargo.toml", f"{package}[dependencies]\nweft = {{ {source} }}\n")
        self.write("src/main.rs", RUST_PROGRAM.read_text())
        home = self.project / "cargo"
        self.run_here("cargo", "build", "--target-dir=target", CARGO_HOME=home, **variables)
        return self.project / "target/debug/app"

    def build_with_go(self, sources):
        (self.project / "main.c").unlink()
        self.write("main.go", GO_PROGRAM.read_text())
        module = "weft.invalid/weft"
        replacement = f"replace {module} => {sources}/bindings/go"
        self.write("go.mod", f"module app\ngo 1.19\nrequire {module} v0.2.0\n{replacement}\n")
        self.run_here("go", "build", "-o", "app")
        return self.project / "app"


class FromArchive(InstalledCases, Bindings):
    @classmethod
    def setUpClass(cls):
        build = SCRATCH / "dist"
        run("meson", "setup", build, REPOSITORY)
        run("meson", "dist", "-C", build, "--no-tests")
        (archive,) = build.glob("meson-dist/*.tar.xz")
        prefix = install(SCRATCH / "archive", f"tar xf '{archive}' && cd weft-*")
        (cls.sources,) = SCRATCH.glob("archive/weft-*")
        cls.use_install(prefix, prefix / "lib")

    @needs("cargo")
    def test_rust(self):
        program = self.build_with_cargo(f'path = "{self.sources}/bindings/rust/weft"')
        self.check(program, self.prefix)

    @needs("go")
    def test_go(self):
        self.check(self.build_with_go(self.sources), self.prefix)


class FromClone(Bindings):
    @classmethod
    def setUpClass(cls):
        clone = replaced(snippets("Install", "sh")[0].partition("\n")[0], PAGE_URL, URL)
        prefix = install(SCRATCH / "clone", clone)
        cls.use_install(prefix, prefix / "lib")

    def test_c(self):
        self.check(self.build_with_shell(snippets("pkg-config", "sh")[0]), self.prefix)

    @needs("go")
    def test_go(self):
        self.check(self.build_with_go(SCRATCH / "clone/weft"), self.prefix)


class FromGit(Bindings):
    """The consumer's own tool fetches weft and builds it."""

    def test_meson(self):
        self.write("subprojects/weft.wrap", replaced(snippets("Meson", "ini")[0], PAGE_URL, URL))
        shared = snippets("Meson", "meson")[0]
        options = ["--force-fallback-for=weft", f"-Dweft:{NO_SIMD}"]
        self.check(self.build_with_meson(shared, *options), self.project)

        static = replaced(shared, "('weft')", "('weft', static: true)")
        self.check(self.build_with_meson(static, "--reconfigure"))

    @needs("cmake")
    def test_cmake(self):
        installed, fetch = snippets("CMake", "cmake")
        fetch = replaced(fetch, PAGE_URL, URL)
        text = replaced(installed, "find_package(weft 0.1 REQUIRED)", fetch)
        self.check(self.build_with_cmake(text, f"-DWEFT_MESON_OPTIONS=-D{NO_SIMD}"))
        self.check(self.build_with_cmake(text, "-DBUILD_SHARED_LIBS=ON"), self.project)

    @needs("cargo")
    def test_rust(self):
        variables = {"WEFT_MESON_OPTIONS": f"-D{NO_SIMD}"}
        if attempt("pkg-config", "weft").returncode == 0:
            variables["WEFT_FROM_SOURCE"] = "1"
        self.check(self.build_with_cargo(f'git = "{URL}"', **variables))


def is_in_git():
    tracked = ["git", "ls-files", "--error-unmatch", "meson.build"]
    return shutil.which("git") and attempt(*tracked, cwd=ROOT).returncode == 0


if __name__ == "__main__":
    if not is_in_git():
        print("SKIPPED: the sources are not a git checkout, so there is no release to make")
        sys.exit(77)
    unittest.main()
