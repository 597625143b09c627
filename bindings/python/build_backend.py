"""meson-python, except that a wheel is tagged for the oldest Python that it serves.

meson-python names the one that built it, and pip would refuse that wheel on older ones.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import mesonpy
from mesonpy import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    name = mesonpy.build_wheel(wheel_directory, config_settings, metadata_directory)
    retag = [sys.executable, "-m", "wheel", "tags", "--remove", "--python-tag=cp310"]
    return subprocess.check_output([*retag, Path(wheel_directory, name)], text=True).strip()
