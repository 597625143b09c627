"""Exports the benchmark's image classifiers and detector to ONNX, with the ImageNet class names.

The ResNets and ViT-B/16 have trained weights from Hugging Face. The others have random ones.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import timm
import torch
import torchvision
from detector import Detector  # type: ignore[import-not-found]  # beside this script
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

SIDE, DETECTOR_SIDE = 224, 640


def with_random_weights(make: Callable[[], torch.nn.Module], side: int = SIDE) -> torch.nn.Module:
    """Batch norm takes its statistics from a real pass, so that no values vanish or blow up."""
    torch.manual_seed(0)
    model = make()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            torch.nn.init.normal_(layer.bias, std=0.2)
    with torch.no_grad():
        model.train()(torch.randn(8, 3, side, side))
    return model


def google_vit() -> torch.nn.Module:
    """timm's ViT-B/16 with the weights of google/vit-base-patch16-224, under timm's names."""
    stored = load_file(hf_hub_download("google/vit-base-patch16-224", "model.safetensors"))
    state = {
        "cls_token": stored["vit.embeddings.cls_token"],
        "pos_embed": stored["vit.embeddings.position_embeddings"],
    }
    layers = {
        "patch_embed.proj": ["vit.embeddings.patch_embeddings.projection"],
        "norm": ["vit.layernorm"],
        "head": ["classifier"],
    }
    block = {
        "norm1": ["layernorm_before"],
        "attn.qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
        "attn.proj": ["attention.output.dense"],
        "norm2": ["layernorm_after"],
        "mlp.fc1": ["intermediate.dense"],
        "mlp.fc2": ["output.dense"],
    }
    for index in range(12):
        for name, parts in block.items():
            layers[f"blocks.{index}.{name}"] = [f"vit.encoder.layer.{index}.{p}" for p in parts]
    for name, parts in layers.items():
        for kind in ("weight", "bias"):
            state[f"{name}.{kind}"] = torch.cat([stored[f"{part}.{kind}"] for part in parts])
    norm = partial(torch.nn.LayerNorm, eps=1e-12)
    model: torch.nn.Module = timm.create_model("vit_base_patch16_224", norm_layer=norm)
    model.load_state_dict(state)
    return model


MODELS: dict[str, Callable[[], torch.nn.Module]] = {
    "resnet18": lambda: timm.create_model("resnet18.a1_in1k", pretrained=True),
    "resnet50": lambda: timm.create_model("resnet50.a1_in1k", pretrained=True),
    "mobilenetv2": lambda: with_random_weights(torchvision.models.mobilenet_v2),
    "efficientnet_b0": lambda: with_random_weights(torchvision.models.efficientnet_b0),
    "densenet121": lambda: with_random_weights(torchvision.models.densenet121),
    "yolov8n": lambda: with_random_weights(partial(Detector, DETECTOR_SIDE), DETECTOR_SIDE),
    "vit": google_vit,
}


def export(model: torch.nn.Module, path: Path) -> None:
    unfinished = path.with_suffix(".partial")
    side = DETECTOR_SIDE if isinstance(model, Detector) else SIDE
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 3, side, side),),
        str(unfinished),
        input_names=["image"],
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
    )
    unfinished.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where NAME.onnx and imagenet_labels.txt go")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MODELS)}; default: all")
    args = parser.parse_args()
    folder = args.folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in args.names or MODELS:
        path = folder / f"{name}.onnx"
        if not path.exists():
            print(f"Exporting {path}", flush=True)
            export(MODELS[name](), path)
    labels = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.meta["categories"]
    (folder / "imagenet_labels.txt").write_text("".join(f"{label}\n" for label in labels))


if __name__ == "__main__":
    main()
