"""A detector with the layers and sizes of YOLOv8n, up to its decoded boxes and class scores."""

import torch
from torch import Tensor, nn

CLASSES, BINS = 80, 16
STRIDES = (8, 16, 32)


def layer(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class Stage(nn.Module):
    """Half of the channels pass through pairs of 3x3 layers, and all the results are joined."""

    def __init__(self, inputs: int, outputs: int, pairs: int = 1, adds: bool = False):
        super().__init__()
        half = outputs // 2
        self.adds = adds
        self.first = layer(inputs, outputs)
        self.pairs = nn.ModuleList(
            nn.Sequential(layer(half, half, 3), layer(half, half, 3)) for _ in range(pairs)
        )
        self.last = layer((2 + pairs) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        parts = list(x.split(int(x.shape[1]) // 2, 1))
        for pair in self.pairs:
            parts.append(parts[-1] + pair(parts[-1]) if self.adds else pair(parts[-1]))
        return torch.as_tensor(self.last(torch.cat(parts, 1)))


class Pools(nn.Module):
    def __init__(self, channels: int):
        super().__init__()
        self.first, self.last = layer(channels, channels // 2), layer(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, 1, 2))
        return torch.as_tensor(self.last(torch.cat(parts, 1)))


def head(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        layer(inputs, outputs, 3), layer(outputs, outputs, 3), nn.Conv2d(outputs, outputs, 1)
    )


def anchors(side: int) -> tuple[Tensor, Tensor]:
    """The centre of each cell [2, cells], and its stride."""
    centres, strides = [], []
    for stride in STRIDES:
        steps = torch.arange(side // stride) + 0.5
        centres.append(torch.cartesian_prod(steps, steps).flip(1))
        strides.append(torch.full((len(steps) ** 2,), float(stride)))
    return torch.cat(centres).T, torch.cat(strides)


class Detector(nn.Module):
    def __init__(self, side: int):
        super().__init__()
        stem = [layer(3, 16, 3, 2), layer(16, 32, 3, 2), Stage(32, 32, 1, True)]
        self.fine = nn.Sequential(*stem, layer(32, 64, 3, 2), Stage(64, 64, 2, True))
        self.middle = nn.Sequential(layer(64, 128, 3, 2), Stage(128, 128, 2, True))
        self.coarse = nn.Sequential(layer(128, 256, 3, 2), Stage(256, 256, 1, True), Pools(256))
        self.up = nn.ModuleList([Stage(384, 128), Stage(192, 64)])
        self.shrink = nn.ModuleList([layer(64, 64, 3, 2), layer(128, 128, 3, 2)])
        self.down = nn.ModuleList([Stage(192, 128), Stage(384, 256)])
        self.boxes = nn.ModuleList(head(channels, 4 * BINS) for channels in (64, 128, 256))
        self.classes = nn.ModuleList(head(channels, CLASSES) for channels in (64, 128, 256))
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)
        self.centres, self.strides = anchors(side)

    def features(self, image: Tensor) -> list[Tensor]:
        def doubled(x: Tensor) -> Tensor:
            return torch.as_tensor(nn.functional.interpolate(x, scale_factor=2.0))

        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.up[0](torch.cat([doubled(coarse), middle], 1))
        fine = self.up[1](torch.cat([doubled(middle), fine], 1))
        middle = self.down[0](torch.cat([self.shrink[0](fine), middle], 1))
        return [fine, middle, self.down[1](torch.cat([self.shrink[1](middle), coarse], 1))]

    def forward(self, image: Tensor) -> Tensor:
        levels = zip(self.features(image), self.boxes, self.classes, strict=True)
        cells = torch.cat([torch.cat([b(x), c(x)], 1).flatten(2) for x, b, c in levels], 2)
        bins, scores = cells.split([4 * BINS, CLASSES], 1)
        bins = bins.reshape(len(image), 4, BINS, -1).transpose(1, 2).softmax(1)
        before, after = self.expectation(bins).flatten(1, 2).split(2, 1)
        low, high = self.centres - before, self.centres + after
        boxes = torch.cat([(low + high) / 2, high - low], 1) * self.strides
        return torch.cat([boxes, scores.sigmoid()], 1)
