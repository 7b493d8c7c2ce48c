"""What the cases share: the Keras in use, and a model whose branches are the cases."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

if os.environ.get("TF_USE_LEGACY_KERAS") == "1":
    import tf_keras as keras
else:
    import keras

L = keras.layers
RELEASE = tuple(int(part) for part in keras.__version__.split(".")[:2])
KERAS_3 = RELEASE[0] >= 3
RANDOM = np.random.default_rng(0)


class Family:
    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self.feeds: list[np.ndarray] = []
        self.outputs: list[Any] = []
        self.fits_h5 = True

    def given(self, name: str, values: np.ndarray, open_axes: int = 1) -> Any:
        shape = (None,) * (open_axes - 1) + values.shape[open_axes:]
        dtype = "string" if values.dtype.kind == "S" else values.dtype.name
        self.inputs.append(keras.Input(shape, dtype=dtype, name=name))
        self.feeds.append(values)
        return self.inputs[-1]

    def normal(self, name: str, *shape: int, open_axes: int = 1) -> Any:
        return self.given(name, RANDOM.normal(size=shape).astype("float32"), open_axes)

    def keep(self, *results: Any) -> None:
        for result in results:
            self.outputs += result if isinstance(result, list | tuple) else [result]

    def each(self, x: Any, *layers: Any) -> None:
        self.keep(*(layer(x) for layer in layers))


FAMILIES: dict[str, Callable[[Family], None]] = {}


def family(build: Callable[[Family], None]) -> Callable[[Family], None]:
    FAMILIES[build.__name__] = build
    return build
