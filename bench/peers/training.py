"""Times one training step in PyTorch, and prints JSON as programs/train_step.cc does."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torchvision
from torch import nn

SHAPES = {"fashion": (100, 1, 28, 28), "resnet18": (8, 3, 224, 224)}
FORMATS = {"channels_last": torch.channels_last, "contiguous": torch.contiguous_format}


def fashion_network() -> Any:
    """That of examples/fashion_mnist/network.h."""
    layers = []
    for before, after in ((1, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after)]
        layers += [nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    layers += [torchvision.ops.Permute([0, 2, 3, 1]), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(576, 96), nn.ReLU(inplace=True), nn.Linear(96, 10))


def load_start(path: Path, images: Any, network: Any) -> None:
    """Reads what `train_step --dump` wrote: filters are HWIO there, and matrices [in, out]."""
    orders = {1: (0,), 2: (1, 0), 4: (2, 3, 1, 0)}
    targets = [images, *(p.data.permute(orders[p.dim()]) for p in network.parameters())]
    values = torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float32)
    for target, part in zip(targets, values.split([t.numel() for t in targets]), strict=True):
        target.copy_(part.reshape(target.shape))


def make_step(name: str, network: Any, images: Any, memory_format: Any) -> Callable[[], float]:
    network = network.to(memory_format=memory_format).train()
    images = images.contiguous(memory_format=memory_format)
    labels = torch.arange(len(images)) % 10
    parameters = network.parameters()
    optimizer = (
        torch.optim.SGD(parameters, 1e-3, momentum=0.9, weight_decay=1e-4, fused=True)
        if name == "resnet18"
        else torch.optim.AdamW(parameters, 1e-3, weight_decay=0.05, fused=True)
    )

    def step() -> float:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def status_mib(key: str) -> float:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(key) + 1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=SHAPES)
    parser.add_argument("threads", type=int)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--format", choices=FORMATS, default="channels_last")
    parser.add_argument("--start", type=Path, help="a file from train_step --dump")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    # What PyTorch imports and sets up on first use is not memory that the network needs.
    make_step(args.network, fashion_network(), torch.rand(2, 1, 28, 28), FORMATS[args.format])()
    mib_before = status_mib("VmRSS:") - status_mib("RssFile:")
    network = torchvision.models.resnet18() if args.network == "resnet18" else fashion_network()
    images = torch.rand(SHAPES[args.network])
    if args.start:
        load_start(args.start, images, network)
    step = make_step(args.network, network, images, FORMATS[args.format])
    losses = [step(), step()]
    times_ms: list[float] = []
    while args.seconds > 0 and (len(times_ms) < 3 or sum(times_ms) < args.seconds * 1000):
        start = time.perf_counter()
        step()
        times_ms.append((time.perf_counter() - start) * 1000)
    report = {
        "version": torch.__version__,
        "losses": losses,
        "median_ms": statistics.median(times_ms or [0]),
        "added_mib": status_mib("VmHWM:") - status_mib("RssFile:") - mib_before,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
