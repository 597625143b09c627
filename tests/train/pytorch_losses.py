"""Prints pytorch_losses.txt: PyTorch's losses in 20 steps of the small network of support.cc.

Each optimiser has one line. Its last number is the loss in evaluation mode afterwards.
"""

import math

import torch
from torch import nn
from torch.nn import functional


def noise(seed, shape, scale):
    values = []
    for i in range(math.prod(shape)):
        mixed = (i + 7919 * seed) * 2654435761 % 2**32
        bits = (mixed ^ (mixed >> 15)) * 2246822519 % 2**32
        values.append(((bits >> 16) / 32768 - 1) * scale)
    return torch.tensor(values).reshape(shape)


class SmallNet(nn.Module):
    """Images and weights are stored as weft has them, channels last."""

    def __init__(self):
        super().__init__()
        self.conv1 = nn.Parameter(noise(101, (3, 3, 3, 16), 0.25))
        self.conv2 = nn.Parameter(noise(102, (3, 3, 16, 16), 0.125))
        self.dense = nn.Parameter(noise(103, (144, 5), 0.125))
        self.bias = nn.Parameter(noise(104, (5,), 0.125))
        self.norm1 = nn.BatchNorm2d(16)
        self.norm2 = nn.BatchNorm2d(16)

    def forward(self, images):
        def conv(x, weights):
            return functional.conv2d(x, weights.permute(3, 2, 0, 1), padding=1)

        y = self.norm1(conv(images.permute(0, 3, 1, 2), self.conv1)).relu()
        y = functional.local_response_norm(functional.max_pool2d(y, 2), 5, alpha=0.5)
        y = (self.norm2(conv(y, self.conv2)) + y).relu()
        y = functional.avg_pool2d(y, 2).permute(0, 2, 3, 1).flatten(1)
        return y @ self.dense + self.bias


def loss_of(net, seed):
    labels = (torch.arange(8) * 3 + seed) % 5
    return functional.cross_entropy(net(noise(seed, (8, 12, 12, 3), 1)), labels)


def train(name):
    net = SmallNet()
    if name == "sgd":
        optimizer = torch.optim.SGD(net.parameters(), 0.02, momentum=0.9, weight_decay=0.05)
    else:
        optimizer = torch.optim.AdamW(net.parameters(), 0.004, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / 40)
    for step in range(20):
        optimizer.zero_grad()
        loss = loss_of(net, step % 4)
        loss.backward()
        if name == "adamw":
            nn.utils.clip_grad_norm_(net.parameters(), 2)
        optimizer.step()
        schedule.step()
        yield loss.item()
    yield loss_of(net.eval(), 0).item()


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(f"# Made by pytorch_losses.py with PyTorch {torch.__version__}")
    for name in ("sgd", "adamw"):
        print(name, *(f"{loss:.7f}" for loss in train(name)))
