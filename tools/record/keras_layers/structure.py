"""Nested and shared layers, and operations among them."""

from typing import Any

import numpy as np
import tensorflow as tf

from tools.record.keras_layers.family import KERAS_3, Family, L, family, keras


def two_norms() -> Any:
    return [L.Dense(4), L.BatchNormalization(), L.Dense(4), L.BatchNormalization()]


@family
def sharing(f: Family) -> None:
    f.fits_h5 = KERAS_3  # Keras 2 writes one model's calls of the layer into the other.
    x, inner, shared = f.normal("x", 2, 4), keras.Input((4,)), L.Dense(4, name="shared")
    model = keras.Model(inner, L.Dense(4)(shared(inner)))
    f.keep(model(shared(x)), keras.Sequential([L.Dense(4), shared])(x), keras.Sequential([model])(x))


@family
def nesting(f: Family) -> None:
    x, y = f.normal("x", 2, 4), f.normal("y", 2, 4)
    shared = L.Dense(4, name="shared")
    f.keep(shared(L.ReLU()(shared(x))))

    a, b = keras.Input((4,), name="a"), keras.Input((4,), name="b")
    pair = keras.Model([b, a], [L.Subtract()([a, b]), L.Dense(4)(a)], name="pair")
    f.keep(pair(pair([x, y])))
    c, d = keras.Input((4,), name="c"), keras.Input((4,), name="d")
    keyed = keras.Model({"d": d, "c": c}, {"z": L.Subtract()([c, d]), "k": L.Dense(2)(c)}, name="keyed")
    f.keep(list(keyed({"d": x, "c": y}).values()))

    # An .h5 lists the trainable weights of a model first.
    thawed, frozen, partly = (keras.Sequential(two_norms()) for _ in range(3))
    deep = keras.Sequential([L.BatchNormalization(), keras.Sequential(two_norms()), L.Dense(4)])
    f.each(x, thawed, frozen, partly, deep)
    frozen.trainable = partly.layers[0].trainable = deep.layers[1].trainable = False

    whole = keras.Input((4,), dtype="int32")
    f.keep(keras.Model(whole, L.Rescaling(0.5)(whole), name="truncating")(L.Rescaling(5)(x)))


@family
def operations(f: Family) -> None:
    x, y = f.normal("x", 2, 3, 4), f.normal("y", 2, 3, 4)
    ids = f.given("ids", np.array([[1, 0, 2], [0, 5, 3]], "int32"))
    f.keep(x + y, x - 1, 2 * x, 3 - x, x / y, x**2, -x, abs(x), x < y, x <= 0, x > y, x >= 0.5, ids + 1)
    f.keep(x[:, 0], x[:, 1:, ::-2], x[:, None, -1, :2], x + np.arange(4, dtype="float32"))
    ops, positive = keras.ops if KERAS_3 else tf.math, abs(y)
    unary = "sqrt rsqrt exp log log1p sin cos tanh sigmoid softplus square"
    f.keep(*(getattr(ops, name)(positive) for name in unary.split()))
    f.keep(ops.maximum(x, y), ops.minimum(x, 0.5), ops.equal(ids, 0), ops.not_equal(ids, 0), ops.divide(x, 2))
    f.keep(ops.logical_and(x > 0, y > 0), ops.logical_or(x > 0, y > 0), ops.logical_not(x > 0))
    nn = ops if KERAS_3 else tf.nn
    f.keep(*(getattr(nn, name)(x * 4) for name in "relu relu6 silu gelu softmax log_softmax".split()))
    f.keep(nn.softmax(x, axis=1), nn.gelu(x, approximate=False))
    ops = ops if KERAS_3 else tf
    for name in ("mean", "sum", "max", "min", "any", "all"):
        reduce, operand = getattr(ops, name if KERAS_3 else f"reduce_{name}"), x > 0 if name[0] == "a" else x
        f.keep(reduce(operand, axis=1), reduce(operand, axis=(1, 2), keepdims=True))
    turned = ops.transpose(y, (0, 2, 1))
    f.keep(ops.matmul(x, turned), ops.reshape(x, (-1, 6, 2)), ops.squeeze(ops.expand_dims(x, 1), 1))
    f.keep(ops.cast(ids, "float32"), ops.stack([x, y], axis=1), ops.split(x, 2, axis=2))
    margins = [[0, 0], [1, 2], [0, 1]]
    f.keep(ops.pad(x, margins, constant_values=2), ops.pad(x, margins, "reflect"), ops.tile(x, [1, 2, 1]))
    if not KERAS_3:
        f.keep(
            tf.concat([x, y], -1), tf.clip_by_value(x, -0.5, 1), tf.reverse(x, [1]), tf.split(x, [1, 3], 2)
        )
        return
    f.keep(ops.concatenate([x, y], -1), ops.clip(x, -0.5, 1), ops.flip(x, 1), ops.split(x, [1, 3], 2))
    f.keep(x[..., 1], ids * 0.5, ids / 2, ops.abs(x), ops.where(x > 0, y, 0), ops.sum(ids > 0, axis=1))
    f.keep(ops.einsum("abc,adc->abd", x, y), ops.argmax(x, -1), ops.hard_sigmoid(x), ops.hard_silu(x))
    f.keep(ops.zeros_like(x), ops.ones_like(ids, "bool"), ops.mean(x))
    f.keep(ops.swapaxes(x, 1, -1), ops.convert_to_tensor(x), ops.broadcast_to(ops.mean(x), (2, 3)))
