"""Exports a language or speech model as Optimum does, in f32 and with its key-value cache.

A path that ends in .onnx gets a decoder in one graph. Any other becomes a folder with a merged
decoder, whose If chooses between a first step and a later one, and the encoder if there is one.
"""

import argparse
import tempfile
from pathlib import Path

from optimum.exporters.onnx import export, main_export
from optimum.exporters.tasks import TasksManager
from optimum.onnx import merge_decoders
from transformers import AutoConfig, AutoModelForCausalLM

MERGED = "decoder_model_merged.onnx"
TASK = "text-generation-with-past"


def export_merged_decoder(repository: str, folder: Path) -> None:
    """By itself Optimum merges only encoder-decoders, but many published decoders have an If."""
    model = AutoModelForCausalLM.from_pretrained(repository)
    make_config = TasksManager.get_exporter_config_constructor("onnx", model, task=TASK)
    halves = [folder / "first.onnx", folder / "later.onnx"]
    for path in halves:
        export(model, make_config(model.config, use_past_in_inputs=path != halves[0]), path)
    merge_decoders(*halves, save_path=folder / MERGED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", help="on Hugging Face; its weights must be under 2 GB")
    parser.add_argument("path", type=Path, help="the ONNX file or the folder to write")
    args = parser.parse_args()
    print(f"Exporting {args.path}", flush=True)
    with tempfile.TemporaryDirectory(dir=args.path.parent) as scratch:
        folder = Path(scratch)
        if args.path.suffix == ".onnx":
            main_export(args.repository, folder, task=TASK)
            (folder / "model.onnx").replace(args.path)
            return
        if AutoConfig.from_pretrained(args.repository).is_encoder_decoder:
            main_export(args.repository, folder, do_validation=False)
        else:
            export_merged_decoder(args.repository, folder)
        args.path.mkdir(exist_ok=True)
        # The decoder comes last, since its presence says that the folder is complete.
        for path in [*folder.glob("encoder_model.onnx"), folder / MERGED]:
            path.replace(args.path / path.name)


if __name__ == "__main__":
    main()
