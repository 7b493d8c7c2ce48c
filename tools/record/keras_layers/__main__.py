"""Saves small Keras models in both file formats, with what Keras computes for each layer.

usage: [TF_USE_LEGACY_KERAS=1] python -m tools.record.keras_layers [--to FOLDER] [FAMILY...]

It needs keras and tensorflow, or with that variable tf_keras. FAMILY-3.keras and FAMILY-3.h5.zip go with
FAMILY-3.npz, where 3 is Keras's major version.
"""

import argparse
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tools.record.keras_layers import images, sequences, structure  # noqa: F401
from tools.record.keras_layers.family import FAMILIES, KERAS_3, RANDOM, RELEASE, Family, keras

RECORDED = Path(__file__).resolve().parents[3] / "tests/core/formats/keras/recorded"


def randomize(model: Any) -> None:
    for weight in model.weights:
        if "float" in str(getattr(weight, "dtype", "")):
            values = RANDOM.normal(scale=0.5, size=tuple(weight.shape))
            weight.assign(
                tf.cast(np.abs(values) + 0.1 if "variance" in weight.name else values, weight.dtype)
            )
    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()


def results_by_layer(model: Any, feeds: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Watches the model itself: one with more outputs would run in another order, which changes the masks."""
    results: dict[str, np.ndarray] = {}
    running: list[Any] = []

    def watch(layer: Any) -> None:
        call = layer.call
        calls: list[str] = []

        def watched(*arguments: Any, **keywords: Any) -> Any:
            running.append(layer)
            given = call(*arguments, **keywords)
            running.pop()
            if running:  # An inner model shares the layer.
                return given
            name = f"{layer.name}@{len(calls)}" if calls else layer.name
            calls.append(name)
            for position, tensor in enumerate(tf.nest.flatten(given)):
                wide = tf.cast(tensor, "float32") if tensor.dtype == tf.bfloat16 else tensor
                results[f"out {name}:{position}" if position else f"out {name}"] = np.array(wide)
            return given

        object.__setattr__(layer, "call", watched)

    for layer in model.operations if KERAS_3 else model.layers:
        watch(layer)
    model([tf.constant(feed) for feed in feeds], training=False)
    return results


def save_packed(model: Any, folder: Path, stem: str, as_h5: bool) -> None:
    """HDF5 files are mostly zeros, so they are compressed."""
    with tempfile.TemporaryDirectory() as scratch:
        model.save(f"{scratch}/model.keras")
        with (
            zipfile.ZipFile(f"{scratch}/model.keras") as plain,
            zipfile.ZipFile(folder / f"{stem}.keras", "w", zipfile.ZIP_DEFLATED) as packed,
        ):
            for name in plain.namelist():
                packed.writestr(name, plain.read(name))
        if as_h5:
            model.save(f"{scratch}/model.h5")
            with zipfile.ZipFile(folder / f"{stem}.h5.zip", "w", zipfile.ZIP_DEFLATED) as packed:
                packed.write(f"{scratch}/model.h5", "model.h5")


def record(name: str, folder: Path) -> None:
    keras.backend.clear_session()
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state
    cases = Family()
    FAMILIES[name](cases)
    model = keras.Model(cases.inputs, cases.outputs, name=name)
    randomize(model)
    stem = f"{name}-{RELEASE[0]}"
    save_packed(model, folder, stem, cases.fits_h5)
    feeds = {f"in {tensor.name}": feed for tensor, feed in zip(cases.inputs, cases.feeds, strict=True)}
    np.savez_compressed(folder / f"{stem}.npz", **feeds, **results_by_layer(model, cases.feeds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--to", type=Path, default=RECORDED)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    options = parser.parse_args()
    options.to.mkdir(parents=True, exist_ok=True)
    for chosen in options.families:
        record(chosen, options.to)
