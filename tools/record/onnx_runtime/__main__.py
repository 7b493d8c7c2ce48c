"""Records ONNX Runtime's results on small models into tests/core/formats/onnx/recorded.pb.

usage: python -m tools.record.onnx_runtime

The cases cover what ONNX's node tests leave out: ONNX Runtime's ops, old operator sets and rare attributes.
"""

import numpy as np
from onnx import NodeProto, helper, numpy_helper, parser

from tools.record.onnx_runtime import (
    edge_cases,
    fused_cases,
    ml_cases,
    other_cases,
    quantized_cases,
    standard_cases,
)
from tools.record.onnx_runtime.case import Case
from tools.record.onnx_runtime.recording import FOLDER, encode, run

FAMILIES = [
    standard_cases.old_semantics,
    standard_cases.windows,
    standard_cases.resizing,
    standard_cases.recurrent,
    fused_cases.fused,
    fused_cases.attention,
    fused_cases.grouped_attention,
    quantized_cases.quantized,
    quantized_cases.block_quantized,
    quantized_cases.quantized_recurrent,
    fused_cases.diffusion,
    fused_cases.former_names,
    edge_cases.limits,
    edge_cases.windows,
    edge_cases.resizing,
    edge_cases.attention,
    ml_cases.trees,
    ml_cases.linear_models,
    ml_cases.features,
    other_cases.later_ops,
    other_cases.by_their_definitions,
    other_cases.random_ops,
    other_cases.in_the_runtimes_domain,
]


def record(index: int, item: Case) -> bytes:
    feeds = {
        name: np.array(value, order="C")
        for name, value in zip(item.node.input, item.inputs, strict=True)
        if name
    }
    tensors = [numpy_helper.from_array(value) for value in feeds.values()]
    inputs = [
        helper.make_tensor_value_info(name, t.data_type, t.dims)
        for name, t in zip(feeds, tensors, strict=True)
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in item.node.output if name]

    def model_of(nodes: list[NodeProto], opset: int) -> bytes:
        versions = {"": 21, item.node.domain: opset} | {"com.microsoft": 1}
        opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
        graph = helper.make_graph(nodes, "g", inputs, outputs)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()

    model = runnable = model_of([item.node], item.opset)
    if item.meaning:
        runnable = model_of([parser.parse_node(line) for line in item.meaning.split(";")], 21)
    return encode(f"{index} {item.node.op_type}", model, feeds, run(runnable, feeds), item.atol, item.note)


def main() -> None:
    cases = [item for family in FAMILIES for item in family()]
    (FOLDER / "recorded.pb").write_bytes(b"".join(record(index, item) for index, item in enumerate(cases)))


if __name__ == "__main__":
    main()
