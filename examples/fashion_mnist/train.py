"""Trains the demo's classifier on Fashion-MNIST and writes it as ONNX, in a few minutes.

Needs PyTorch, the onnx package, and the data set (Debian: dataset-fashion-mnist).
"""

import argparse
import gzip
from pathlib import Path

import torch
from torch import nn

SIDE = 28
CLASSES = 10
BATCH = 128


def read_idx(path: Path, header_bytes: int) -> torch.Tensor:
    data = bytearray(gzip.decompress(path.read_bytes()))
    return torch.frombuffer(data, dtype=torch.uint8, offset=header_bytes)


def read_split(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 1, SIDE, SIDE)
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz", 8)
    return images.float() / 255, labels.long()


def conv_block(in_channels: int, out_channels: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, 3, padding=1, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )


def create_network() -> nn.Module:
    return nn.Sequential(
        conv_block(1, 16),
        conv_block(16, 32),
        conv_block(32, 64),
        nn.Flatten(),
        nn.Linear(64 * 3 * 3, 96),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(96, CLASSES),
    )


def train(network: nn.Module, images: torch.Tensor, labels: torch.Tensor, epochs: int) -> None:
    steps_per_epoch = len(images) // BATCH
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, epochs * steps_per_epoch)
    network.train()
    for epoch in range(epochs):
        total_loss = 0.0
        for batch in torch.randperm(len(images)).split(BATCH)[:steps_per_epoch]:
            loss = nn.functional.cross_entropy(network(images[batch]), labels[batch])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
            total_loss += loss.item()
        print(f"epoch {epoch + 1}: loss {total_loss / steps_per_epoch:.3f}", flush=True)


def accuracy(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> float:
    with torch.no_grad():
        answers = torch.cat([network(batch).argmax(1) for batch in images.split(BATCH)])
    return int((answers == labels).sum()) / len(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("model.onnx"))
    parser.add_argument("--epochs", type=int, default=6)
    args = parser.parse_args()

    torch.manual_seed(0)
    network = create_network().to(memory_format=torch.channels_last)
    train(network, *read_split(args.data, "train"), args.epochs)
    network.eval()
    print(f"test accuracy {accuracy(network, *read_split(args.data, 't10k')):.2%}")
    torch.onnx.export(
        network,
        (torch.zeros(2, 1, SIDE, SIDE),),
        str(args.output),
        input_names=["images"],
        output_names=["scores"],
        dynamic_axes={"images": {0: "batch"}, "scores": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
