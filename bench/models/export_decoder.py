"""Exports a language model as Optimum does, in f32 and with its key-value cache."""

import argparse
import tempfile
from pathlib import Path

from optimum.exporters.onnx import main_export


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", help="on Hugging Face; its weights must be under 2 GB")
    parser.add_argument("path", type=Path, help="the ONNX file to write")
    args = parser.parse_args()
    print(f"Exporting {args.path}", flush=True)
    with tempfile.TemporaryDirectory(dir=args.path.parent) as folder:
        main_export(args.repository, folder, task="text-generation-with-past")
        Path(folder, "model.onnx").replace(args.path)


if __name__ == "__main__":
    main()
