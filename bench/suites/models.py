"""ResNet-18, ResNet-50 and MobileNetV2 on the CPU, beside ONNX Runtime and OpenVINO."""

from compare import compare_models, image_classifiers
from harness import Bench


def run(bench: Bench) -> None:
    compare_models(bench, image_classifiers(bench, "resnet18", "resnet50", "mobilenetv2"))
