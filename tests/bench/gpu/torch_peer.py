"""Time the networks of `gpu_check networks` in PyTorch eager, in float32 without TF32.

Reads that program's output from standard input, and prints opscope's time over PyTorch's.
"""

import re
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Work = Callable[[], Tensor]


def lstm(batch: int = 128, width: int = 1024, steps: int = 5) -> Work:
    kernel = torch.randn(2 * width, 4 * width) / (2 * width) ** 0.5
    start = torch.rand(batch, width), torch.rand(batch, width)

    def clip(x: Tensor) -> Tensor:
        return x.clamp(-1, 1)

    def run() -> Tensor:
        cell, output = start
        for _ in range(steps):
            padding = torch.rand(batch, 1)
            new, admit, keep, show = (torch.cat([torch.rand(batch, width), output], 1) @ kernel).chunk(4, 1)
            following = clip(clip(keep.sigmoid() * cell) + clip(admit.sigmoid() * new.tanh()))
            output = padding * output + (1 - padding) * clip(show.sigmoid() * following)
            cell = padding * cell + (1 - padding) * following
        return output

    return run


def separable_conv(batch: int = 128, side: int = 224) -> Work:
    spread, mix = nn.Conv2d(3, 24, 7, 2, padding=3, groups=3, bias=False), nn.Conv2d(24, 64, 1)
    return lambda: mix(spread(torch.rand(batch, 3, side, side))).relu()


class EncoderLayer(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        width = 64 * heads
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width, eps=1e-12) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = (part(x).view(len(x), -1, 64).transpose(0, 1) for part in self.projections)
        attended = (query @ key.transpose(1, 2) * 0.125).softmax(-1) @ value
        x = self.norms[0](x + self.merge(attended.transpose(0, 1).flatten(1)))
        return self.norms[1](x + self.feed(x))


def bert_base(tokens: int = 128, heads: int = 12, layers: int = 12) -> Work:
    encoder, x = nn.Sequential(*(EncoderLayer(heads) for _ in range(layers))), torch.rand(tokens, 64 * heads)
    return lambda: encoder(x)


class Bottleneck(nn.Module):
    def __init__(self, channels: int, inner: int, stride: int) -> None:
        super().__init__()
        self.shortcut = nn.Identity() if channels == 4 * inner else nn.Conv2d(channels, 4 * inner, 1, stride)
        self.body = nn.Sequential(
            nn.Conv2d(channels, inner, 1),
            nn.ReLU(),
            nn.Conv2d(inner, inner, 3, stride, 1),
            nn.ReLU(),
            nn.Conv2d(inner, 4 * inner, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.shortcut(x))


def resnet50(side: int = 224, width: int = 64) -> Work:
    layers: list[nn.Module] = [nn.Conv2d(3, width, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    channels = width
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            layers.append(Bottleneck(channels, width << stage, 2 if block == 0 and stage > 0 else 1))
            channels = 4 * width << stage
    network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))
    image = torch.rand(1, 3, side, side)
    return lambda: network(image)


def median_milliseconds(work: Work) -> float:
    warm_ups, seconds = 5, []
    for _ in range(warm_ups + 31):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds[warm_ups:])


def main() -> None:
    if not torch.cuda.is_available():
        print("SKIPPED: this PyTorch has no CUDA device")
        return
    ours = dict(re.findall(r"^(\w+) +([\d.]+) ms$", sys.stdin.read(), re.MULTILINE))
    torch.set_default_device("cuda")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    targets: list[tuple[Callable[[], Work], int]] = [
        (lstm, 1),
        (separable_conv, 2),
        (bert_base, 1),
        (resnet50, 2),
    ]
    for network, target in targets:
        with torch.inference_mode():
            theirs = median_milliseconds(network())
        ratio = float(ours[network.__name__]) / theirs
        print(
            f"{network.__name__:<20} PyTorch {theirs:7.3f} ms; opscope takes {ratio:.2f}x (target: {target}x)"
        )


if __name__ == "__main__":
    main()
