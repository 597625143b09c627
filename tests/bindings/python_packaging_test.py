"""The package installs into clean environments outside the checkout, and works there."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "examples/fashion_mnist/model.onnx"
# What the package may take from the system.
RUNTIMES = ("libstdc++", "libgcc_s", "libm.", "libc.", "libdl", "libpthread", "ld-linux")


def output_of(*command, **options):
    settings = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    return subprocess.check_output(list(map(str, command)), text=True, env=settings, **options)


def interpreters():
    """One of each minor version from 3.10 on that this machine has."""
    found = {sys.version_info.minor: sys.executable}
    for minor in range(10, 20):
        paths = [
            shutil.which(f"python3.{minor}"),
            *Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python"),
        ]
        for path in filter(None, paths):
            if (
                subprocess.run([path, "-c", "import ensurepip"], capture_output=True).returncode
                == 0
            ):
                found.setdefault(minor, path)
    return [found[minor] for minor in sorted({min(found), max(found)})]


class Packaging(unittest.TestCase):
    def install(self, python, *arguments):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        output_of(python, "-m", "venv", folder)
        output_of(folder / "bin/pip", "install", "--quiet", *arguments)
        installed = output_of(folder / "bin/pip", "freeze").splitlines()
        self.assertEqual([line[:4] for line in installed], ["nump", "weft"])
        self.assertIn("[batch,10]", output_of(folder / "bin/weft", "info", MODEL))
        images = "numpy.zeros((2, 1, 28, 28), 'f4')"
        program = f"import weft, numpy; print(weft.Model('{MODEL}')({images}).shape)"
        self.assertEqual(output_of(folder / "bin/python", "-c", program, cwd=folder), "(2, 10)\n")
        return folder

    def test_one_wheel_serves_the_oldest_python_and_the_newest(self):
        output_of("bash", "-c", 'source "$0" && build_wheel', ROOT / "tools/setup.sh")
        (wheel,) = (ROOT / ".cache/wheel").glob("*.whl")
        self.assertIn("-cp310-abi3-", wheel.name)
        for python in interpreters():
            folder = self.install(python, wheel)
            (package,) = folder.glob("lib/*/site-packages/weft")
            self.assertTrue((package / "py.typed").exists())
            for binary in (folder / "bin/weft", package / "_native.abi3.so"):
                lines = output_of("readelf", "--dynamic", binary).splitlines()
                needed = [line.split("[")[1] for line in lines if "NEEDED" in line]
                self.assertEqual([name for name in needed if not name.startswith(RUNTIMES)], [])
            tests = [
                "-m",
                "unittest",
                "discover",
                "-s",
                ROOT / "tests/bindings/python",
                "-p",
                "*_test.py",
            ]
            output_of(folder / "bin/python", "-B", *tests, cwd=folder, stderr=subprocess.STDOUT)

    def test_pip_builds_it_from_a_git_url(self):
        # The smallest build that loads a model, since this one reuses no object.
        options = ["-Doptimization=0", "-Dsimd=", "-Dopencl=disabled"]
        self.install(
            sys.executable,
            f"git+file://{ROOT}",
            *(f"--config-settings=setup-args={o}" for o in options),
        )


if __name__ == "__main__":
    unittest.main()
