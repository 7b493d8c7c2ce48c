"""Whole networks of the usual kinds, as PyTorch modules and as Keras models, with few channels."""

from typing import Any

import keras
import tensorflow as tf
import torch
from keras import layers
from torch import Tensor, nn
from torch.nn import functional


class StyleTransfer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
            norm = nn.InstanceNorm2d(outputs, affine=True)
            return nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(inputs, outputs, 3, stride), norm)

        self.down = nn.Sequential(block(3, width), nn.ReLU(), block(width, 2 * width, 2), nn.ReLU())
        self.residual = block(2 * width, 2 * width)
        self.up = nn.Sequential(nn.Upsample(scale_factor=2), block(2 * width, width), nn.ReLU())
        self.last = nn.Conv2d(width, 3, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return torch.tanh(self.last(self.up(x + self.residual(x))))


class Yolo(nn.Module):
    """Split blocks, pooling at several scales, and boxes decoded from distributions over four bins."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
            convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())

        self.stem, self.inner = block(3, 2 * width, 3, 2), block(width, width, 3)
        self.down, self.pooled = block(3 * width, width, 3, 2), block(2 * width, width, 1)
        self.heads = nn.ModuleList([nn.Conv2d(4 * width, 19, 1), nn.Conv2d(width, 19, 1)])

    def forward(self, x: Tensor) -> Tensor:
        first, second = self.stem(x).chunk(2, 1)
        fine = torch.cat([first, second, second + self.inner(second)], 1)
        coarse = self.down(fine)
        coarse = self.pooled(torch.cat([coarse, functional.max_pool2d(coarse, 3, 1, 1)], 1))
        fine = torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1)
        cells = torch.cat([self.heads[0](fine).flatten(2), self.heads[1](coarse).flatten(2)], 2)
        bins, classes = cells.split([16, 3], 1)
        distances = (bins.view(1, 4, 4, -1).softmax(2) * torch.arange(4.0).view(4, 1)).sum(2)
        near, far = distances.chunk(2, 1)
        return torch.cat([(far - near) / 2, near + far, classes.sigmoid()], 1)


class UNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()

        def block(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU())

        self.top, self.middle, self.bottom = block(3, width), block(width, width), block(width, 2 * width)
        self.rise = nn.ConvTranspose2d(2 * width, width, 2, 2)
        self.merged, self.last = block(2 * width, width), nn.Conv2d(2 * width, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        top = self.top(x)
        middle = self.middle(functional.max_pool2d(top, 2))
        x = self.merged(torch.cat([middle, self.rise(self.bottom(functional.avg_pool2d(middle, 2)))], 1))
        x = functional.interpolate(x, scale_factor=2.0, mode="bilinear")
        return self.last(torch.cat([top, x], 1)).softmax(1)


class Transformer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(20, 4 * width)
        self.layer = nn.TransformerEncoderLayer(4 * width, 2, 4 * width, 0, "gelu", batch_first=True)
        self.last = nn.Linear(4 * width, 5)

    def forward(self, x: Tensor) -> Tensor:
        causal = torch.full((6, 6), -1e4).triu(1)
        return self.last(self.layer(self.words(x), causal))


class Recurrent(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.front = nn.Conv1d(5, width, 3, padding=1)
        self.lstm = nn.LSTM(width, 2 * width, 2, bidirectional=True)
        self.last = nn.Linear(4 * width, 6)

    def forward(self, x: Tensor) -> Tensor:
        return self.last(self.lstm(self.front(x).relu().permute(2, 0, 1))[0]).log_softmax(-1)


def keras_style_transfer(x: Any, width: int) -> Any:
    def block(x: Any, channels: int, stride: int) -> Any:
        x = layers.Lambda(lambda y: tf.pad(y, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT"))(x)
        x = layers.Conv2D(channels, 3, stride)(x)
        return layers.LayerNormalization([1, 2])(x)

    x = layers.ReLU()(block(x, width, 2))
    x = layers.Conv2DTranspose(width, 3, 2, "same", use_bias=False)(x + block(x, width, 1))
    return layers.Conv2D(3, 1, activation="tanh")(x)


def keras_yolo(x: Any, width: int) -> Any:
    fine = layers.LeakyReLU(0.1)(layers.BatchNormalization()(layers.Conv2D(width, 3, 2, "same")(x)))
    coarse = layers.SeparableConv2D(width, 3, 2, "same", activation="hard_swish")(fine)
    enlarged = layers.Resizing(*fine.shape[1:3], "nearest")(coarse)
    x = layers.Conv2D(14, 1)(layers.Concatenate()([fine, enlarged]))
    x = layers.Reshape((-1, 7))(x)
    centres, sizes = keras.ops.sigmoid(x[:, :, :2]) * 2 - 0.5, keras.ops.square(x[:, :, 2:4])
    return layers.Concatenate()([centres, sizes, keras.ops.sigmoid(x[:, :, 4:])])


def keras_unet(x: Any, width: int) -> Any:
    top = layers.Conv2D(width, 3, padding="same", activation="relu")(x)
    middle = layers.Conv2D(width, 3, padding="same", activation="relu6")(layers.MaxPool2D()(top))
    bottom = layers.Conv2D(width, 3, padding="same", activation="relu")(layers.AveragePooling2D(2)(middle))
    x = layers.Concatenate()([middle, layers.Conv2DTranspose(width, 2, 2, use_bias=False)(bottom)])
    x = layers.Concatenate()([top, layers.UpSampling2D(interpolation="bilinear")(x)])
    return layers.Conv2D(2, 1, activation="softmax")(x)


def keras_transformer(x: Any, width: int) -> Any:
    # The converter loses the batch axis of a dense layer on a sequence, so this works on one sequence.
    x = layers.Dense(2 * width)(x)
    query, key, value = (layers.Dense(2 * width)(x) for _ in range(3))
    x = x + layers.Softmax()(query @ keras.ops.transpose(key) * 0.25) @ value
    x = layers.LayerNormalization()(x)
    return layers.Dense(5)(x + layers.Dense(2 * width)(layers.Dense(2 * width, "relu")(x)))


def keras_recurrent(x: Any, width: int) -> Any:
    x = layers.LSTM(width, return_sequences=True)(x)
    return layers.Dense(5, "softmax")(layers.GRU(width)(x))
