"""Small TensorFlow and TFLite models for the makers' converter."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf
from case import Array, Case, f32, i32, normal, positive
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def traced(function: Callable[..., Any], arrays: tuple[Array, ...]) -> tuple[Any, dict[str, Array]]:
    inputs = {f"x{i}": array for i, array in enumerate(arrays)}
    specs = [tf.TensorSpec(array.shape, array.dtype, name) for name, array in inputs.items()]
    return tf.function(function, autograph=False).get_concrete_function(*specs), inputs


def spell_out(tensor: Any) -> None:
    """The converter does not read constants whose repeated last element is left out."""
    if not tensor.tensor_content:
        values = tf.make_ndarray(tensor).ravel().tolist()
        {tf.int32: tensor.int_val, tf.float32: tensor.float_val}[tf.as_dtype(tensor.dtype)][:] = values


def graph(name: str, function: Callable[..., Any], *arrays: Array) -> Case:
    concrete, inputs = traced(function, arrays)
    frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
    definition = frozen.graph.as_graph_def()
    for nodes in [definition.node, *(function.node_def for function in definition.library.function)]:
        for node in nodes:
            if node.op == "Const":
                spell_out(node.attr["value"].tensor)
    return Case("tf_" + name, definition.SerializeToString(), inputs, "TF")


def lite(name: str, function: Callable[..., Any], *arrays: Array, int8: bool = False) -> Case:
    concrete, inputs = traced(function, arrays)
    frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    if int8:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [[array * 1.25 for array in arrays]]
    return Case("tflite_" + "int8_" * int8 + name, converter.convert(), inputs, "TFLITE")


def ops() -> Iterator[Case]:
    x, image = normal(2, 3, 4), normal(1, 4, 4, 2)
    kernel, multiplied = normal(3, 3, 3, 2), normal(2, 2, 2, 2)
    yield lite("transposed_same", lambda x: tf.nn.conv2d_transpose(x, kernel, [1, 8, 8, 3], 2), image)
    yield lite("depth_multiplier", lambda x: tf.nn.depthwise_conv2d(x, multiplied, [1] * 4, "SAME"), image)
    yield lite("average_same", lambda x: tf.nn.avg_pool2d(x, 3, 2, "SAME"), image)
    yield lite("masks", lambda x: x[1, :, 1::2], x)
    yield lite("slice", lambda x: tf.slice(x, [0, 1, 1], [-1, 2, 2]), x)
    yield lite("stack", lambda x: tf.stack(tf.unstack(x, axis=1)[::-1], -1), x)
    yield lite("split", lambda x: tf.split(x, 2, -1) + tf.split(x, [1, -1], 1), x)
    yield lite("reverse", lambda x: tf.reverse(x, [1]), x)
    yield lite("reverse_sequence", lambda x: tf.reverse_sequence(x, [2, 3], 1, 0), x)
    yield lite("mirror", lambda x: tf.pad(x, [[0, 0], [1, 2], [2, 0], [0, 0]], "SYMMETRIC"), image)
    yield lite("space_to_batch", lambda x: tf.space_to_batch(x, [2, 3], [[0, 0], [2, 0]]), image)
    yield lite("batch_to_space", lambda x: tf.batch_to_space(x, [2, 2], [[1, 0], [0, 1]]), normal(4, 2, 2, 1))
    yield lite("l2_normalize", lambda x: tf.nn.l2_normalize(x, -1), x)
    yield lite("lrn", lambda x: tf.nn.lrn(x, 1, 2, 0.5, 0.75), normal(1, 2, 1, 5))
    yield lite("hard_swish", lambda x: x * tf.nn.relu6(x + 3) * (1 / 6), x * 2)
    yield lite("floor_div", lambda x, y: [x // y, x % y], x * 3, positive(2, 3, 4))
    yield lite("squares", lambda x, y: [tf.math.squared_difference(x, y), tf.math.rsqrt(y)], x, positive(4))
    yield lite("logic", lambda x: tf.cast(((x > 0) & (x < 1)) | tf.logical_not(x != -1), tf.float32), x)
    yield lite("add_n", lambda x: tf.add_n([x, tf.square(x), tf.abs(x)]), x)
    yield lite("top_k", lambda x: tuple(tf.math.top_k(x, 2)), x)
    yield lite("one_hot", lambda x: tf.one_hot(x, 3, 2.0, -1.0), i32([0, 2, 5]))
    yield replace(lite("nearest", lambda x: tf.image.resize(x, [7, 3], "nearest"), image), note="departure")
    yield lite("bilinear", lambda x: tf.image.resize(x, [7, 3]), image)
    yield lite("unique", lambda x: tuple(tf.unique(x)), f32([3, 1, 3, 2, 1]))
    yield graph("all", lambda x: tf.cast(tf.reduce_all(x > -1, 1), tf.float32), x)
    halved = graph("floor_div_negative", lambda n: n // 2, i32([7, -7, 6, -5]))
    yield replace(halved, note="departure", keeps_source=True)
    yield graph("fill", lambda n: tf.fill(n, 2.5) + 1, i32([2, 3]))
    yield graph("range", lambda n: tf.range(1, n[0], 2) * 2, i32([8]))
    yield graph("where", lambda x: tf.where(x > 0), normal(2, 3))
    yield graph("select", lambda x: tf.raw_ops.Select(condition=x > 0, x=x, y=x * x), x)
    yield graph("gelu", lambda x: tf.nn.gelu(x, approximate=True), x)
    boxes = f32([[0.1, 0.2, 0.9, 0.7], [-0.2, 0, 0.5, 1.1]])
    yield graph("crop_and_resize", lambda x: tf.image.crop_and_resize(x, boxes, [0, 0], [3, 2]), image)

    def layer_norm(x: Any) -> Any:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, f32([1, 0, 2, 3]), f32([2, 1, 0.5, -1]), 1e-3)

    yield lite("layer_norm", layer_norm, x)


def quantized() -> Iterator[Case]:
    image, other = normal(1, 4, 4, 4), normal(1, 4, 4, 4) * 3
    kernel, single, matrix, bias = normal(3, 3, 4, 5), normal(3, 3, 4, 1), normal(16, 5), normal(5)
    functions: dict[str, Callable[..., Any]] = {
        "conv": lambda x: tf.nn.relu6(tf.nn.conv2d(x, kernel, 1, "SAME") + bias),
        "depthwise": lambda x: tf.nn.depthwise_conv2d(x, single, [1, 2, 2, 1], "SAME"),
        "dense": lambda x: tf.reshape(x, [4, 16]) @ matrix + bias,
        "average": lambda x: tf.nn.avg_pool2d(x, 3, 2, "SAME"),
        "max_pool": lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"),
        "mean": lambda x: tf.reduce_mean(x, [1, 2]),
        "softmax": tf.nn.softmax,
        "sigmoid": tf.sigmoid,
        "tanh": tf.tanh,
        "pad": lambda x: tf.pad(x, [[0, 0], [1, 0], [0, 1], [0, 0]]),
        "transpose": lambda x: tf.transpose(x, [0, 3, 1, 2]),
    }
    pairs = {"add": tf.add, "multiply": tf.multiply, "concat": lambda x, y: tf.concat([x, y], -1)}
    for name, function in (functions | pairs).items():
        case = lite(name, function, *([image, other] if name in pairs else [image]), int8=True)
        if name in ["mean", *pairs]:
            case.tolerance = 0.015  # One step: the runtime rounds its own way.
        yield case


def control_flow() -> Iterator[Case]:
    weights = normal(3, 3)

    def loop(x: Any, count: Any) -> Any:
        steps = tf.while_loop(lambda i, _: i < count[0], lambda i, y: (i + 1, tf.tanh(y @ weights)), (0, x))
        return steps[1] + x

    def nested(x: Any) -> Any:
        def step(i: Any, y: Any) -> Any:
            return i + 1, tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, z * 0.5 + 1), (0, y))[1]

        return tf.while_loop(lambda i, _: i < 4, step, (0, x))[1] * 2

    def scan(x: Any) -> Any:
        return tf.scan(lambda total, row: tf.tanh(total + row), x, np.zeros(3, np.float32)) * 2

    def branch(x: Any) -> Any:
        return tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: x - 1) + x

    def summed(row: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x: (
            tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y + row(x, i)), (0, x[0]))[1] * 2
        )

    yield graph("loop_gather", summed(tf.gather), normal(4, 3))
    rows: dict[str, Callable[..., Any]] = {
        "index": lambda x, i: x[i],
        "slice": lambda x, i: tf.slice(x, [i, 0], [1, 3])[0],
        "tile": lambda x, i: tf.reduce_sum(tf.tile(x, [i + 1, 1]), 0),
    }
    for name, row in rows.items():
        yield replace(
            graph("loop_" + name, summed(row), normal(4, 3)), note="doubt", keeps_source=name == "index"
        )
    for count in [0, 3, 300]:
        yield graph(f"while_{count}", loop, normal(2, 3), i32([count]))
    yield graph("while_nested", nested, normal(2, 3))
    yield graph("tensor_list", scan, normal(4, 3))
    yield graph("if_then", branch, positive(2, 3))
    yield graph("if_else", branch, -positive(2, 3))
    yield lite("while", loop, normal(2, 3), i32([3]))


def cases() -> Iterator[Case]:
    for group in [ops, quantized, control_flow]:
        yield from group()
