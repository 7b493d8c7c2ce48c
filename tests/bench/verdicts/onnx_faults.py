"""Faults of the kinds that converters and hand edits make, planted in an ONNX model."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

PRODUCTS = {"Conv", "MatMul", "Gemm", "MatMulInteger", "MatMulNBits", "FusedMatMul", "Attention"}
OTHER_OPS = {
    "Relu": "Softplus",
    "Erf": "Tanh",
    "Add": "Sub",
    "Mul": "Add",
    "Sigmoid": "HardSigmoid",
    "Sqrt": "Abs",
    "MaxPool": "AveragePool",
    "GlobalAveragePool": "GlobalMaxPool",
    "Sin": "Cos",
    "BiasGelu": "FastGelu",
    "Neg": "Identity",
    "QLinearAdd": "QLinearMul",
}
OTHER_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    "epsilon": lambda _: 0.1,
    "num_heads": lambda heads: heads // 2,
    "pads": lambda pads: (
        [0, 0, pads[0] + pads[2], pads[1] + pads[3]] if len(pads) == 4 and any(pads) else None
    ),
    "alpha": lambda alpha: 2 * alpha,
}
ENCODERS = {"QuantizeLinear", "DequantizeLinear", "Cast"}


def varying_tensors(model: Any) -> set[str]:
    varying = {value.name for value in model.graph.input}
    for _ in range(2):  # A converter may leave a few nodes out of order.
        for node in model.graph.node:
            if node.op_type != "Shape" and varying.intersection(node.input):
                varying.update(node.output)
    return varying


def changes_of(values: Any, is_scale: bool) -> dict[str, Callable[[], Any]]:
    if values.dtype.kind == "f" and (is_scale or values.size == 1):
        return {"scale doubled": lambda: 2 * values, "scale 30% low": lambda: 0.7 * values}
    if values.size < 16 or values.dtype == np.int64:
        return {}
    if values.ndim == 1:
        return {"vector zeroed": lambda: 0 * values, "vector reversed": lambda: values[::-1]}
    changes = {"weights shifted": lambda: np.roll(values, 1, 0)}
    if values.shape[-1] == values.shape[-2] > 1:
        changes["weights transposed"] = lambda: values.swapaxes(-1, -2)
    if values.dtype.kind == "f":
        changes["weights scaled"] = lambda: 1.5 * values
    return changes


def change_constant(model: Any, node: Any, folder: Path, chance: random.Random) -> str | None:
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    decoders = {other.output[0]: other for other in model.graph.node if other.op_type == "DequantizeLinear"}
    readers = [
        node,
        *(decoders[name] for name in node.input if name in decoders and decoders[name].input[0] in stored),
    ]
    places = [(reader, i) for reader in readers for i, name in enumerate(reader.input) if name in stored]
    if not places:
        return None
    reader, position = chance.choice(places)
    name = reader.input[position]
    values = numpy_helper.to_array(
        type(stored[name]).FromString(stored[name].SerializeToString()), str(folder)
    )
    changes = changes_of(values, "scale" in name) if "zero_point" not in name else {}
    if not changes:
        return None
    fault = chance.choice(sorted(changes))
    reader.input[position] = name + "_changed"
    changed = np.array(changes[fault](), values.dtype, order="C")
    model.graph.initializer.append(numpy_helper.from_array(changed, reader.input[position]))
    return fault


def change_attribute(node: Any) -> str | None:
    for attribute in node.attribute:
        change = OTHER_ATTRIBUTES.get(attribute.name)
        if node.op_type == "Softmax" and attribute.name == "axis":
            attribute.i = -2
            return "wrong axis"
        if change and (value := change(helper.get_attribute_value(attribute))) is not None:
            attribute.CopyFrom(helper.make_attribute(attribute.name, value))
            return f"wrong {attribute.name}"
    return None


def change_op(node: Any) -> str | None:
    if node.op_type not in OTHER_OPS:
        return None
    node.op_type = OTHER_OPS[node.op_type]
    kept = [
        attribute for attribute in node.attribute if attribute.name in ("kernel_shape", "pads", "strides")
    ]
    del node.attribute[:]
    node.attribute.extend(kept)
    return f"became {node.op_type}"


def plant(model: Any, folder: Path, chance: random.Random) -> tuple[str, Any]:
    """Gives what was done, and the node."""
    varying = varying_tensors(model)
    nodes = [node for node in model.graph.node if node.output[0] in varying and node.op_type not in ENCODERS]
    while True:
        kind = chance.choice(["product", "constant", "attribute", "op"])
        node = chance.choice(
            [node for node in nodes if kind != "product" or node.op_type in PRODUCTS] or nodes
        )
        op = node.op_type
        if kind == "attribute":
            fault = change_attribute(node)
        else:
            fault = change_op(node) if kind == "op" else change_constant(model, node, folder, chance)
        if fault:
            return f"{op} {fault}", node


def layer_of(model: Any, planted: Any) -> list[str]:
    """The node. A dynamic quantizer makes five nodes of one product, and any of them stands for it."""
    producers = {name: node for node in model.graph.node for name in node.output}
    readers = {name: node for node in model.graph.node for name in node.input}
    for product in model.graph.node:
        if product.op_type == "MatMulInteger":
            cast = readers[product.output[0]]
            scaling = readers[cast.output[0]]
            parts = [producers[product.input[0]], product, cast, scaling, producers[scaling.input[1]]]
            if planted in parts:
                return [part.name for part in parts]
    return [planted.name]


def rename(model: Any) -> None:
    """Only the inputs and outputs keep their names."""
    graph = model.graph
    names = {value.name: value.name for value in [*graph.input, *graph.output]} | {"": ""}
    for tensor in graph.initializer:
        tensor.name = names.setdefault(tensor.name, f"t{len(names)}")
    for number, node in enumerate(graph.node):
        node.name = f"n{number}"
        del node.metadata_props[:]
        for tensors in (node.input, node.output):
            tensors[:] = [names.setdefault(name, f"t{len(names)}") for name in tensors]
    del graph.value_info[:]
