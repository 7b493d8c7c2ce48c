"""Convolutions, pooling, normalization, activations and changes of shape."""

from importlib import import_module

import numpy as np

from tools.record.keras_layers.family import KERAS_3, RELEASE, Family, L, family, keras

FIRST = {"data_format": "channels_first"}


@family
def windows(f: Family) -> None:
    line, image = f.normal("line", 2, 7, 4), f.normal("image", 2, 5, 6, 4, open_axes=3)
    volume = f.normal("volume", 1, 4, 3, 4, 2)
    for rank, x in enumerate((line, image, volume), 1):
        for name in ("Conv{}D", "Conv{}DTranspose"):
            kind = getattr(L, name.format(rank))
            f.each(x, kind(2, 3, strides=2, padding="same", activation="relu"), kind(2, 2, use_bias=False))
        for name in ("MaxPooling", "AveragePooling"):
            kind = getattr(L, f"{name}{rank}D")
            f.each(x, kind(2), kind(3, 2, "same"), getattr(L, f"Global{name}{rank}D")(keepdims=rank == 2))
        for name in ("ZeroPadding", "Cropping", "UpSampling"):
            f.each(x, getattr(L, f"{name}{rank}D")(2 if name == "UpSampling" else 1))
    f.each(
        line,
        L.Conv1D(3, 3, padding="causal", dilation_rate=2),
        L.DepthwiseConv1D(3, depth_multiplier=2, strides=2, padding="same"),
        L.SeparableConv1D(3, 2, depth_multiplier=2, activation="tanh"),
        L.GlobalAveragePooling1D(**FIRST),
        L.ZeroPadding1D((0, 2)),
    )
    f.each(
        image,
        L.Conv2D(4, (2, 3), groups=2, dilation_rate=2, padding="same"),
        L.DepthwiseConv2D(3, depth_multiplier=2, strides=2, padding="same", activation="softmax"),
        L.SeparableConv2D(3, (3, 2), dilation_rate=2, use_bias=False),
        L.Conv2DTranspose(2, 2, strides=3),
        L.Conv2DTranspose(2, 2, strides=3, padding="same"),
        L.Conv2DTranspose(2, (3, 4), strides=2, padding="same", output_padding=1),
        L.Conv2DTranspose(2, 3, strides=(2, 3), output_padding=(0, 2)),
        L.ZeroPadding2D(((0, 1), (2, 0))),
        L.Cropping2D(((2, 0), (1, 3))),
        L.UpSampling2D((2, 3), interpolation="bilinear"),
        L.UpSampling2D(interpolation="bicubic"),
        L.Resizing(3, 8),
        L.Resizing(7, 4, "nearest"),
    )
    planes = f.normal("planes", 2, 3, 5, 6)
    f.each(
        planes,
        L.Conv2D(2, 3, **FIRST),
        L.MaxPooling2D(**FIRST),
        L.ZeroPadding2D((1, 2), **FIRST),
        L.UpSampling2D((1, 2), **FIRST),
        L.Flatten(**FIRST),
        L.CenterCrop(2, 2),
    )


@family
def elements(f: Family) -> None:
    x, y, row = f.normal("x", 2, 3, 2, 4), f.normal("y", 2, 3, 2, 4), f.normal("row", 2, 4)
    names = "relu sigmoid tanh softmax softplus softsign elu selu gelu swish exponential hard_sigmoid mish"
    if RELEASE >= (3, 7):
        names += " relu6 leaky_relu log_softmax hard_silu log_sigmoid celu hard_tanh hard_shrink soft_shrink"
        names += " tanh_shrink"
    wide = L.Rescaling(4, 0.5)(x)
    f.each(wide, *(L.Activation(name, name=f"as_{name}") for name in names.split()))
    f.each(wide, L.ReLU(6), L.ReLU(3, 0.1, 0.5), L.LeakyReLU(0.1), L.ELU(0.5), L.PReLU(shared_axes=[1]))
    f.each(
        x,
        L.Softmax(1),
        L.Softmax([1, 3]),
        L.EinsumDense("abcd,cde->abe", (3, 5), bias_axes="b", activation="gelu"),
        L.BatchNormalization(),
        L.BatchNormalization(axis=1, scale=False),
        L.BatchNormalization(center=False, epsilon=0.1),
        L.LayerNormalization(),
        L.LayerNormalization([1, 3], center=False),
        L.LayerNormalization([2, 3], scale=False),
        L.GroupNormalization(2),
        L.GroupNormalization(-1, axis=1),
        L.UnitNormalization([1, 2]),
        L.Normalization(),
        L.Normalization(axis=None, mean=1.0, variance=4.0, invert=True),
        L.Reshape((-1, 6)),
        L.Permute((3, 1, 2)),
        L.Flatten(),
        L.Identity(),
        L.ActivityRegularization(0.1),
        L.SpatialDropout2D(0.5),
        *(kind(0.3) for kind in (L.Dropout, L.AlphaDropout, L.GaussianDropout, L.GaussianNoise)),
        *(kind(0.3) for kind in (L.RandomRotation, L.RandomZoom, L.RandomContrast)),
        L.RandomFlip(),
        L.RandomTranslation(0.3, 0.3),
    )
    steps = L.RepeatVector(3)(row)
    f.keep(L.SpatialDropout1D(0.5)(steps), L.SpatialDropout3D(0.5)(L.Reshape((1, 3, 2, 4))(x)))
    f.each([x, y, row], L.Add(), L.Multiply(), L.Average(), L.Maximum(), L.Minimum())
    f.each([x, y], L.Subtract(), L.Concatenate(1), L.Dot((1, 1)))
    f.keep(L.Dot(-1, normalize=True)([row, row]), L.Dot((2, 1))([steps, row]))
    applications = f"{keras.__name__}.src.applications"
    convnext = import_module(f"{applications}.convnext")
    f.each(x, convnext.LayerScale(0.5, 4), convnext.StochasticDepth(0.2))
    f.each([x, y], import_module(f"{applications}.inception_resnet_v2").CustomScaleLayer(0.17))
    if not KERAS_3:
        f.each(x, L.ThresholdedReLU(0.3))
    elif RELEASE >= (3, 9):
        f.each(x, L.RMSNormalization(), L.LayerNormalization(rms_scaling=True))


@family
def compound_options(f: Family) -> None:
    f.fits_h5 = not KERAS_3  # It fails to write these.
    f.each(
        f.normal("x", 2, 3, 4),
        L.Dense(3, activation=L.LeakyReLU(0.1)),
        L.Dense(3, activation=L.ReLU(0.5)),
        L.Normalization(axis=1, mean=[1, 2, 3], variance=[0.5, 0, 2]),
        L.Rescaling([1.0, 2.0, 3.0, 4.0]),
        L.RandomBrightness(0.3),
    )


@family
def policies(f: Family) -> None:
    x = f.normal("x", 2, 4, 4, 3)
    ids = f.given("ids", np.array([[1.0, 2.9, 0.0]], "float32"))
    for policy in ("mixed_float16", "mixed_bfloat16", "float16", "float64"):
        y = L.BatchNormalization(dtype=policy)(L.Conv2D(4, 3, dtype=policy)(x))
        y = L.LayerNormalization(dtype=policy)(L.Dense(3, dtype=policy)(y))
        f.keep(L.Add(dtype=policy)([y, L.MaxPooling2D(dtype=policy)(x)]))
        f.keep(L.GRU(2, dtype=policy)(L.Embedding(3, 2, dtype=policy)(ids)))
