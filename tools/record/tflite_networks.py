"""Converts whole Keras networks in each of TFLite's modes, and compares every tensor with the interpreter's.

usage: python -m tools.record.tflite_networks OPSCOPE FOLDER    (needs the tensorflow package)

The conversions are kept in FOLDER, and used again. Integers must be equal. Exits with 1 if a tensor differs.
"""

import contextlib
import io
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.lite.python import schema_py_generated as schema

MODES = ("int8", "16x8", "dynamic", "float16")
FLOAT_TOLERANCE = 1e-5  # Times a tensor's largest magnitude, if that is over 1.


def cnn(x: Any) -> Any:
    x = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(32, 3, 2, "same")(x)))
    y = layers.DepthwiseConv2D(7, padding="same", activation="hard_swish")(x)
    gate = layers.Dense(32, "sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(y))
    x = layers.MaxPooling2D()(x + layers.Conv2D(32, 1, activation="swish")(y * gate))
    x = layers.PReLU(keras.initializers.RandomUniform(-0.3, 0.5), shared_axes=[1, 2])(layers.Conv2D(16, 3)(x))
    return layers.Dense(10, "log_softmax")(layers.Flatten()(layers.AveragePooling2D(2)(x)))


def recurrent(layer: Any, **options: Any) -> Callable[[Any], Any]:
    return lambda x: layers.Dense(5, "softmax")(layer(32, **options)(x))


def root_mean_square(x: Any) -> Any:
    """Without SQUARE, which the converter gets wrong for int16."""
    rows = keras.ops.expand_dims(x, 2)
    squares = keras.ops.matmul(rows, keras.ops.expand_dims(x, 3))
    return x * keras.ops.rsqrt(keras.ops.squeeze(squares, 3) / x.shape[-1] + 1e-6)


def transformer(normalization: Any) -> Callable[[Any], Any]:
    def blocks(x: Any) -> Any:
        for _ in range(2):
            y = normalization()(x)
            x = x + layers.MultiHeadAttention(2, 16)(y, y)
            x = x + layers.Dense(32)(layers.Dense(64, "gelu")(normalization()(x)))
        return layers.Dense(4, "tanh")(layers.GlobalAveragePooling1D()(x))

    return blocks


def unet(x: Any) -> Any:
    first = layers.Conv2D(16, 3, padding="same", activation="leaky_relu")(x)
    second = layers.Conv2D(16, 3, padding="same", activation="relu")(layers.MaxPooling2D()(first))
    x = layers.Conv2D(16, 3, 2, "same", activation="elu")(second)
    x = layers.Concatenate()([layers.Conv2DTranspose(16, 3, 2, "same")(x), second])
    x = layers.UpSampling2D(interpolation="bilinear")(layers.Conv2D(8, 3, padding="same")(x))
    return layers.Conv2D(2, 1, activation="sigmoid")(layers.UpSampling2D()(layers.Concatenate()([x, first])))


# Each with the shape of its input. With a batch of no fixed size, a first state is computed and not stored.
NETWORKS: dict[str, tuple[Callable[[Any], Any], tuple[int | None, ...]]] = {
    "cnn": (cnn, (2, 32, 32, 3)),
    "lstm_loop": (recurrent(layers.LSTM), (2, 4, 32)),
    "lstm": (recurrent(layers.LSTM, unroll=True), (None, 4, 32)),
    "gru": (recurrent(layers.GRU, unroll=True), (None, 4, 32)),
    "fixed_gru": (recurrent(layers.GRU, unroll=True), (2, 4, 32)),
    "transformer": (transformer(layers.LayerNormalization), (2, 12, 32)),
    "rms_transformer": (transformer(lambda: root_mean_square), (2, 12, 32)),
    "unet": (unet, (1, 24, 24, 3)),
}
# The converter cannot calibrate inside a loop, and the interpreter has no SQUARED_DIFFERENCE for int16.
IMPOSSIBLE = (("lstm_loop", "int8"), ("lstm_loop", "16x8"), ("transformer", "16x8"))


def sample(name: str, seed: int) -> Any:
    shape = [size or 1 for size in NETWORKS[name][1]]
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def convert(name: str, mode: str) -> bytes:
    keras.utils.set_random_seed(0)
    network, shape = NETWORKS[name]
    x = keras.Input(batch_shape=shape)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(x, network(x)))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode in ("int8", "16x8"):
        converter.representative_dataset = lambda: ([sample(name, seed)] for seed in range(8))
    if mode == "16x8":
        wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [wide, tf.lite.OpsSet.TFLITE_BUILTINS]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    with contextlib.redirect_stdout(io.StringIO()):
        return bytes(converter.convert())


def with_all_outputs(content: bytes) -> bytes:
    """Every tensor of the main graph that an operator computes becomes an output, named after both."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    names = {code: name for name, code in vars(schema.BuiltinOperator).items()}
    graph = model.subgraphs[0]
    model.signatureDefs, graph.outputs = None, []
    graph.tensors[graph.inputs[0]].name = "x"
    for operator in graph.operators:
        for index in operator.outputs:
            graph.tensors[
                index
            ].name = f"{names[model.operatorCodes[operator.opcodeIndex].builtinCode]}_{index}"
            graph.outputs.append(index)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def differences(opscope: str, path: Path, x: Any) -> tuple[int, list[str]]:
    """The count of tensors, and a line for each that differs."""
    reference = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(str(path), experimental_op_resolver_type=reference)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    given, saved = path.with_suffix(".npy"), path.with_suffix(".npz")
    np.save(given, x)
    saved.unlink(missing_ok=True)
    subprocess.run(
        [opscope, "run", path, "--input", f"x={given}", "--save", saved],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    ours, lines = np.load(saved), []
    for details in interpreter.get_output_details():
        expected = interpreter.get_tensor(details["index"]).astype(np.float64)
        gap = np.abs(ours[details["name"]] - expected).max(initial=0)
        allowed = FLOAT_TOLERANCE * np.abs(expected).max(initial=1) if details["dtype"] == np.float32 else 0
        if not gap <= allowed:
            lines.append(f"{details['name']} {np.dtype(details['dtype'])} by {gap:.3g}")
    return len(ours), lines


def main() -> int:
    opscope, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    status = 0
    for name in NETWORKS:
        for mode in MODES:
            if (name, mode) in IMPOSSIBLE:
                continue
            path = folder / f"{name}_{mode}.tflite"
            if not path.exists():
                path.write_bytes(with_all_outputs(convert(name, mode)))
            count, lines = differences(opscope, path, sample(name, 99))
            print(
                f"{name} {mode}: {len(lines)} of {count} tensors differ", *lines[:3], sep="\n  ", flush=True
            )
            status |= bool(lines)
    return status


if __name__ == "__main__":
    sys.exit(main())
