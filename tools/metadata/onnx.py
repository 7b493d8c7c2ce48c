"""Writes metadata/onnx.json: one line for each version of each op.

usage: python -m tools.metadata.onnx

Names, arguments and defaults come from the installed onnx and onnxruntime packages; categories and summaries
from onnx_summaries.txt.
"""

from typing import Any

import numpy as np
import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from tools.metadata.files import read_summaries, write_catalog

ATTRIBUTE_TYPES = {
    "FLOAT": "float32",
    "INT": "int64",
    "STRING": "string",
    "TENSOR": "tensor",
    "GRAPH": "graph",
    "SPARSE_TENSOR": "tensor",
    "TYPE_PROTO": "string",
    "FLOATS": "float32[]",
    "INTS": "int64[]",
    "STRINGS": "string[]",
}
# Integers that stand for an element type. The reader turns them into one.
ELEMENT_TYPES = {"to", "dtype", "output_dtype", "output_datatype", "output_type", "softmax_precision"}


def plain(value: Any) -> Any:
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(str(np.float32(value)))  # The shortest text that gives the same float32.
    return value.decode() if isinstance(value, bytes) else value


def describe_attribute(attribute: Any) -> dict[str, Any]:
    entry = {"name": attribute.name, "type": ATTRIBUTE_TYPES[attribute.type.name]}
    default = attribute._default_value
    proto = onnx.AttributeProto.FromString(default)
    if proto.type:
        entry["default"] = plain(onnx.helper.get_attribute_value(proto))
    if attribute.name in ELEMENT_TYPES:
        entry["type"] = "type"
        if code := entry.pop("default", 0):
            entry["default"] = onnx.helper.tensor_dtype_to_np_dtype(code).name
    return entry


def describe_argument(argument: Any) -> dict[str, str]:
    option = argument.option.name.lower()
    return {"name": argument.name} | ({} if option == "single" else {"option": option})


def describe(schema: Any, summaries: dict[str, dict[str, str]]) -> dict[str, Any]:
    entry = {"name": schema.name, "module": schema.domain or "ai.onnx", "version": schema.since_version}
    lists = {
        "inputs": [describe_argument(argument) for argument in schema.inputs],
        "outputs": [describe_argument(argument) for argument in schema.outputs],
        "attributes": [describe_attribute(attribute) for _, attribute in sorted(schema.attributes.items())],
    }
    return entry | summaries.get(schema.name, {}) | {key: items for key, items in lists.items() if items}


def main() -> None:
    # ONNX Runtime adds its own domains, and keeps the experimental ops that the standard has dropped.
    domains = ("", "com.microsoft", "com.microsoft.nchwc")
    extras = [s for s in runtime.get_all_operator_schema() if s.domain in domains]
    schemas = [s for s in extras if not s.deprecated] + onnx.defs.get_all_schemas_with_history()
    by_key = {(schema.domain, schema.name, schema.since_version): schema for schema in schemas}
    summaries = read_summaries("onnx")
    write_catalog("onnx", [describe(by_key[key], summaries) for key in sorted(by_key)])


if __name__ == "__main__":
    main()
