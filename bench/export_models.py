"""Exports the benchmark's image classifiers to ONNX, with the ImageNet class names.

The ResNets have trained weights from Hugging Face. MobileNetV2 has random ones.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import torchvision

SIDE = 224


def random_mobilenet_v2() -> torch.nn.Module:
    """Batch norm takes its statistics from a real pass, so that no values vanish or blow up."""
    torch.manual_seed(0)
    model: torch.nn.Module = torchvision.models.mobilenet_v2()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            torch.nn.init.normal_(layer.bias, std=0.2)
    with torch.no_grad():
        model.train()(torch.randn(8, 3, SIDE, SIDE))
    return model


MODELS: dict[str, Callable[[], torch.nn.Module]] = {
    "resnet18": lambda: timm.create_model("resnet18.a1_in1k", pretrained=True),
    "resnet50": lambda: timm.create_model("resnet50.a1_in1k", pretrained=True),
    "mobilenetv2": random_mobilenet_v2,
}


def export(model: torch.nn.Module, path: Path) -> None:
    partial = path.with_suffix(".partial")
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 3, SIDE, SIDE),),
        str(partial),
        input_names=["image"],
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
    )
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where NAME.onnx and imagenet_labels.txt go")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, create in MODELS.items():
        path = folder / f"{name}.onnx"
        if not path.exists():
            print(f"Exporting {path}", flush=True)
            export(create(), path)
    labels = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.meta["categories"]
    (folder / "imagenet_labels.txt").write_text("".join(f"{label}\n" for label in labels))


if __name__ == "__main__":
    main()
