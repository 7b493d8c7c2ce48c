"""Plants faults in frozen TensorFlow graphs, converts them with TFLite's converter, and runs them."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Case, relative_error
from sources import photographs

# Pretrained models of the corpus, with their outputs.
GRAPHS = {
    "mobilenet-v1-keras-frozen": ["output_0"],
    "face-mask-ssd-frozen": ["loc_branch_concat_1/concat", "cls_branch_concat_1/concat"],
}
BOUNDS = {"float32": 0.001, "float16": 0.02, "dynamic": 0.1, "int8": 0.1}
CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
ACTIVATIONS = ("Relu", "Relu6")


def plant(graph: Any, chance: random.Random) -> tuple[str, Any]:
    nodes = {node.name: node for node in graph.node}
    node = chance.choice([node for node in graph.node if node.op in (*CONVOLUTIONS, *ACTIVATIONS)])
    if node.op in ACTIVATIONS:
        node.op = chance.choice(["Tanh", "Identity", "Abs"])
        return f"activation became {node.op}", node
    stored = nodes[node.input[1]]
    while stored.op != "Const":
        stored = nodes[stored.input[0]]
    weights = tf.make_ndarray(stored.attr["value"].tensor)
    changes = {"scaled": 1.5 * weights, "shifted": np.roll(weights, 1, 2)}
    if weights.shape[0] > 1:
        changes |= {"transposed": weights.swapaxes(0, 1), "flipped": weights[::-1, ::-1]}
    fault = chance.choice(sorted(changes))
    stored.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(changes[fault].copy()))
    return f"weights {fault}", node


def layer_of(graph: Any, planted: Any) -> list[str]:
    """TFLite makes one operator of a convolution, its batch norm and its activation."""
    nodes = {node.name: node for node in graph.node}
    readers = {name: node for node in graph.node for name in node.input[:1]}
    layer = [planted]
    while layer[0].op not in CONVOLUTIONS and layer[0].input:
        layer.insert(0, nodes[layer[0].input[0].split(":")[0]])
    while (after := readers.get(layer[-1].name)) and after.op not in CONVOLUTIONS and "Pool" not in after.op:
        layer.append(after)
    return [node.name for node in layer]


def convert(graph: Any, how: str, name: str, outputs: list[str], samples: list[Any], path: Path) -> list[Any]:
    """Gives the outputs for the first sample."""
    path.with_suffix(".pb").write_bytes(graph.SerializeToString())
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(path.with_suffix(".pb")), [name], outputs, {name: list(samples[0].shape)}
    )
    if how != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if how == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if how == "int8":
        converter.representative_dataset = lambda: ([sample] for sample in samples)
    path.write_bytes(converter.convert())
    resolver = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(str(path), experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], samples[0])
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def make_cases(corpus_case: Path, folder: Path, faults: int, seed: int) -> Iterator[Case]:
    case = json.loads((corpus_case / "case.json").read_text(encoding="utf-8"))
    ((name, file),) = case["inputs"].items()
    name, source, outputs = name.removesuffix(":0"), corpus_case / case["model"], GRAPHS[corpus_case.name]
    samples = photographs(*np.load(corpus_case / file).shape[1:3])
    np.save(folder / "image.npy", samples[0])
    options = [f"--input={name}={folder / 'image.npy'}", *(f"--node={output}" for output in outputs)]
    expected: list[Any] = []
    for how, bound in BOUNDS.items():
        chance = random.Random(f"{corpus_case.name} {how} {seed}")
        faithful: list[Any] = []
        for number in range(-1, faults):
            graph = tf.compat.v1.GraphDef.FromString(source.read_bytes())
            fault, planted = plant(graph, chance) if number >= 0 else ("", None)
            path = folder / f"{how}-{number + 1}.tflite"
            results = convert(graph, how, name, outputs, samples, path)
            expected, faithful = expected or results, faithful or results
            yield Case(
                f"{corpus_case.name} {how} {fault}".strip(),
                [str(source), str(path), *options],
                bound,
                relative_error(expected, results),
                relative_error(faithful, results),
                relative_error(expected, faithful),
                "a",
                layer_of(graph, planted) if planted else [],
            )
