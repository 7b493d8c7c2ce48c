"""Small whole networks. MindSpore compiles each `construct` from its source."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops


def conv_norm(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> list[Any]:
    return [nn.Conv2d(inputs, outputs, size, stride, "pad", size // 2, group=groups), nn.BatchNorm2d(outputs)]


class Residual(nn.Cell):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        first, second = conv_norm(inputs, outputs, 3, stride), conv_norm(outputs, outputs, 3)
        self.body = nn.SequentialCell([*first, nn.ReLU(), *second])
        self.shortcut = nn.SequentialCell(conv_norm(inputs, outputs, 1, stride))

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu(self.body(x) + self.shortcut(x))


class ResNet(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.SequentialCell([*conv_norm(4, 4, 3), nn.ReLU(), nn.MaxPool2d(3, 1, "same")])
        self.layers = nn.SequentialCell([Residual(4, 6, 1), Residual(6, 8, 2)])
        self.fc = nn.Dense(8, 5)

    def construct(self, x: Tensor) -> Tensor:
        return self.fc(ops.mean(self.layers(self.stem(x)), (2, 3)))


class MobileNet(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.expand = nn.SequentialCell(
            [*conv_norm(4, 8, 1), nn.HSwish(), *conv_norm(8, 8, 3, 1, 8), nn.ReLU6()]
        )
        self.excite = nn.SequentialCell(
            [nn.Conv2d(8, 2, 1, has_bias=True), nn.ReLU(), nn.Conv2d(2, 8, 1, has_bias=True), nn.HSigmoid()]
        )
        self.project = nn.SequentialCell(conv_norm(8, 4, 1))
        self.head = nn.SequentialCell([nn.AvgPool2d(3, 3), nn.Flatten(), nn.Dense(16, 5), nn.Softmax()])

    def construct(self, x: Tensor) -> Tensor:
        wide = self.expand(x)
        return self.head(x + self.project(wide * self.excite(ops.mean(wide, (2, 3), True))))


class UNet(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.SequentialCell([*conv_norm(4, 4, 3), nn.LeakyReLU(0.1)])
        self.bottom = nn.SequentialCell([nn.MaxPool2d(2, 2), *conv_norm(4, 6, 3), nn.ReLU()])
        self.up = nn.Conv2dTranspose(6, 4, 2, 2, has_bias=True)
        self.resize = ops.ResizeNearestNeighbor((6, 6))
        self.head = nn.Conv2d(14, 2, 1, has_bias=True)

    def construct(self, x: Tensor) -> Tensor:
        skip = self.down(x[..., :6])
        low = self.bottom(skip)
        return ops.sigmoid(self.head(ops.concat((skip, self.up(low), self.resize(low)), 1)))


class Transformer(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(7, 8)
        self.norm = nn.LayerNorm((8,))
        self.qkv = nn.Dense(8, 24)
        self.mlp = nn.SequentialCell([nn.LayerNorm((8,)), nn.Dense(8, 12), nn.GELU(), nn.Dense(12, 8)])
        self.mask = Tensor([[0, -1e4, -1e4], [0, 0, -1e4], [0, 0, 0]], ms.float32)

    def construct(self, i: Tensor) -> Tensor:
        x = self.embed(i)
        q, k, v = ops.split(self.qkv(self.norm(x)).reshape(2, 3, 6, 4).transpose(0, 2, 1, 3), 2, 1)
        weights = ops.softmax(ops.BatchMatMul(False, True)(q, k) / 2.0 + self.mask)
        x = x + ops.BatchMatMul()(weights, v).transpose(0, 2, 1, 3).reshape(2, 3, 8)
        return x + self.mlp(x)


class Branches(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.a, self.b = nn.Dense(6, 6), nn.Dense(6, 6)

    def construct(self, m: Tensor) -> Any:
        if m.sum() > 1000:
            first, second = self.a(m), m
        else:
            first, second = self.b(m), m * 2
        if second.abs().sum() > 0:
            first = ops.tanh(first)
        return first + 1, second


class Loops(nn.Cell):
    """More iterations than calls may nest."""

    def __init__(self) -> None:
        super().__init__()
        self.step = nn.Dense(6, 6)

    def construct(self, m: Tensor) -> Any:
        outer = Tensor(0, ms.int32)
        while outer < 3:
            inner = Tensor(0, ms.int32)
            while inner < 60:
                m = m * 0.99 + ops.tanh(self.step(m)) * 0.01
                inner = inner + 1
            outer = outer + 1
            if m.sum() > 1000:
                break
        return m, outer


class SharedCounter(nn.Cell):
    """Release 2.10 keeps both zeros as one constant and counts in it, which changes the result."""

    def construct(self, m: Tensor) -> Tensor:
        outer = Tensor(0, ms.int32)
        while outer < 3:
            inner = Tensor(0, ms.int32)
            while inner < 4:
                m = m * 0.9
                inner += 1
            outer += 1
        return m


class Rows(nn.Cell):
    def construct(self, m: Tensor) -> Tensor:
        total, row = m[0], Tensor(1, ms.int32)
        while row < 5:
            total = total * 0.5 + m[row]
            row += 1
        return total


class Choice(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.CellList([nn.Dense(6, 6) for _ in range(5)])

    def construct(self, m: Tensor, j: Tensor) -> Tensor:
        return self.layers[j[0]](m)


class Counter(nn.Cell):
    """It reads a parameter before and after writing it."""

    def __init__(self) -> None:
        super().__init__()
        self.total = ms.Parameter(Tensor([[1.0] * 6] * 5), "total")

    def construct(self, m: Tensor) -> Any:
        before = self.total * 2
        ops.assign_add(self.total, m)
        return before, self.total * 3


class Assignment(nn.Cell):
    def construct(self, m: Tensor) -> Tensor:
        copy = m * 2
        copy[1:3] = 0.5
        copy[:, 0] = m[:, 1]
        copy += 1
        return copy


class AnyBatch(nn.Cell):
    """Exported with a first axis of any size."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(4, 2, 3, 2)
        self.fc = nn.Dense(12, 3)

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        return self.fc(y.reshape(y.shape[0], 2, -1)).reshape(x.shape[0] * 2, 3)


class Reused(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Dense(6, 6)

    def construct(self, m: Tensor) -> Any:
        return [self.layer(self.layer(m)), (m + 1, m)]


class Mint(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        layers = ms.mint.nn
        self.stem = nn.SequentialCell(
            [layers.Conv2d(4, 6, 3, padding=1), layers.BatchNorm2d(6), layers.SiLU(), layers.MaxPool2d(2)]
        )
        self.head = nn.SequentialCell([layers.LayerNorm(9), layers.Linear(9, 5), layers.GELU()])

    def construct(self, x: Tensor) -> Tensor:
        return ms.mint.softmax(self.head(ms.mint.flatten(self.stem(x), 2)), -1)


class MintReference(nn.Cell):
    """The same in ops that have a CPU kernel."""

    def __init__(self, net: Mint) -> None:
        super().__init__()
        self.conv, self.batch, self.layer, self.linear = net.stem[0], net.stem[1], net.head[0], net.head[1]

    def construct(self, x: Tensor) -> Tensor:
        x = ops.conv2d(x, self.conv.weight, self.conv.bias, 1, "pad", 1)
        norm = self.batch
        x = ops.BatchNorm()(x, norm.weight, norm.bias, norm.running_mean, norm.running_var)[0]
        x = ops.MaxPool(2, 2)(ops.silu(x)).reshape(2, 6, 9)
        x = ops.LayerNorm(-1, -1, 1e-5)(x, self.layer.weight, self.layer.bias)[0]
        return ops.softmax(ops.gelu(ops.dense(x, self.linear.weight, self.linear.bias)))


class Recurrent(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(6, 4, batch_first=True)
        self.gru = nn.GRU(4, 3, batch_first=True)
        self.lengths = Tensor([3, 5], ms.int32)

    def construct(self, s: Tensor) -> Any:
        return self.gru(self.lstm(s, None, self.lengths)[0], None, self.lengths)


class Half(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Dense(6, 4).to_float(ms.float16)

    def construct(self, m: Tensor) -> Tensor:
        return ops.relu(self.layer(m)).astype(ms.float32)


class ViewWrite(nn.Cell):
    def construct(self, m: Tensor) -> Any:
        copy = m * 2
        before = copy + 1
        part = copy.reshape(6, 5)
        part += 1
        return before, copy, part


class InPlace(nn.Cell):
    def construct(self, x: Tensor, p: Tensor) -> Any:
        y = x * 2
        y += p
        early = y + 1
        y -= x
        y *= p
        y /= p + 1
        y -= 0.5
        y *= 3
        y /= 7
        return early, y


class Sizes(nn.Cell):
    """Exported with its first two axes of any size."""

    def construct(self, s: Tensor) -> Any:
        batch, length = s.shape[0], s.shape[1]
        if length > 3:
            s = s + 1
        if batch == 1:
            s = s * 2
        return s[:, : length // 2] * (length % 3 + batch - 1), s / length, s.reshape(s.size)


class Steps(nn.Cell):
    """A loop that counts in a Python number."""

    def construct(self, m: Tensor) -> Any:
        count = ms.mutable(0)
        while count < 4:
            m = m * 0.5 + count
            count = count + 1
        return m


class AnyLength(nn.Cell):
    """Exported with its first two axes of any size."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Dense(6, 12)

    def construct(self, s: Tensor) -> Tensor:
        batch, length = s.shape[0], s.shape[1]
        q, k, v = ops.split(self.qkv(s), 4, -1)
        allowed = ops.arange(length).reshape(-1, 1) >= ops.arange(length)
        scores = ops.bmm(q, k.transpose(0, 2, 1)).masked_fill(~allowed, -1e9)
        mixed = ops.bmm(ops.softmax(scores), v) + ops.ones((batch, length, 1), ms.float32)
        return mixed[:, : length - 1].reshape(batch * (length - 1), 4).mean(0) + mixed[:, -1]


DYNAMIC_SHAPES = {AnyBatch: [None, 4, 6, 7], AnyLength: [None, None, 6], Sizes: [None, None, 6]}
NETWORKS = [
    ResNet,
    MobileNet,
    UNet,
    Transformer,
    Mint,
    Recurrent,
    Half,
    SharedCounter,
    ViewWrite,
    InPlace,
    Sizes,
    Steps,
    AnyLength,
    Branches,
    Loops,
    Rows,
    Choice,
    Counter,
    Assignment,
    AnyBatch,
    Reused,
]
