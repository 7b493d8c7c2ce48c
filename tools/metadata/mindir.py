"""Writes metadata/mindir.json.

usage: python -m tools.metadata.mindir PACKAGE

PACKAGE is the folder mindspore of the wheel mindspore 2.10.0, whose generated classes give each op's
arguments in the order in which a node has them. An entry's "inputs" are all of these, and its "enums" name
the numbers that stand for words. The entries of the module "lite" are those of metadata/mslite.json for MSL2.
"""

import argparse
import ast
import json
from pathlib import Path
from typing import Any

from tools.metadata.files import HERE, read_summaries, write_catalog

# The ops that have no generated class. A star marks a list of tensors.
ARGUMENTS = {
    "AdaptiveAvgPool2D AdaptiveAvgPool3D": "input output_size",
    "AvgPool3D MaxPool MaxPool3D MaxPool3DWithArgmax MaxPoolWithArgmaxV2": "input",
    "BitwiseAnd BitwiseOr BitwiseXor DivNoNan Mod SquaredDifference": "input other",
    "ScalarAdd ScalarDiv ScalarFloorDiv ScalarFloordiv": "input other",
    "ScalarMod ScalarMul ScalarPow ScalarSub": "input other",
    "ScalarEq ScalarGe ScalarGt ScalarLe ScalarLt": "input other",
    "scalar_eq scalar_ge scalar_gt scalar_le scalar_lt": "input other",
    "BatchNorm": "input scale bias mean variance is_training epsilon momentum data_format",
    "Call": "callee arguments*",
    "Tile": "input dims",
    "Cast ScalarCast ScalarToTensor": "input dtype",
    "Conv2D Conv3D": "input weight",
    "Conv2DBackpropInput Conv2DBackpropInputFusion": "input weight input_size",
    "Conv2DTranspose Conv3DTranspose": "input weight input_size",
    "Custom Partial PyExecute PyFunc PyInterpret": "arguments*",
    "DepthToSpace DynamicShape IsNan L2Normalize LRN LpNorm Pad ScalarUsub SeLU Shape bool_not": "input",
    "Mish Softplus Softsign SpaceToDepth StopGradient TensorMove TensorToScalar TensorToTuple": "input",
    "Rank Size": "input",
    "FillV2": "shape value",
    "LSTM": "input hidden cell weights",
    "MirrorPad": "input paddings",
    "PadV3": "input paddings constant_value",
    "ResizeBilinear": "input size",
    "ReverseSequence": "input lengths",
    "Roll": "input shift axis",
    "Sort": "input axis descending",
    "Stack": "tensors* axis",
    "Switch": "condition if_true if_false",
    "SwitchLayer": "index closures*",
    "TensorScatterUpdate": "input indices updates",
    "TopK": "input k sorted",
    "Tril": "input diagonal",
    "Unstack": "input axis",
}
LISTS = {"AddN", "Concat", "StackExt", "TupleToTensor"}  # Their first argument is a list of tensors.
# Left over from Caffe, and never set to anything else.
DEFAULTS = {op: {"base": -1.0, "scale": 1.0} for op in ["Exp", "Log"]}
ENUMS = {
    "approximate": ["none", "tanh"],
    "coordinate_transformation_mode": ["asymmetric", "align_corners", "half_pixel"],
    "data_format": ["NCHW", "NHWC"],
    "format": ["NCHW", "NHWC"],
    "interpolation_mode": ["bilinear", "nearest", "bicubic"],
    "pad_mode": ["pad", "same", "valid"],
    "padding_mode": ["zeros", "border", "reflection"],
    "reduce": ["none", "add", "multiply"],
    "rounding_mode": ["round", "trunc", "floor"],
}
HIDDEN = {
    "format",
    "data_format",
    "dtype",
    "momentum",
    "mode",
    "groups",
    "pad",
    "in_channel",
    "out_channel",
    "N",
}

Entry = dict[str, Any]


def generated_arguments(package: Path) -> dict[str, dict[str, Any]]:
    """By op and argument, the default or None. Those of the constructor come last."""
    found = {}
    for item in ast.parse((package / "ops/auto_generate/gen_ops_prim.py").read_text()).body:
        if not isinstance(item, ast.ClassDef):
            continue
        methods = {method.name: method.args for method in item.body if isinstance(method, ast.FunctionDef)}
        arguments: dict[str, Any] = {}
        for method in (methods["__call__"], methods["__init__"]):
            defaults = [None] * len(method.args) + [getattr(one, "value", None) for one in method.defaults]
            names = [argument.arg for argument in method.args[1:]]
            arguments |= zip(names, defaults[len(defaults) - len(names) :], strict=True)
        found[item.name] = arguments
    return found


def own_entry(name: str, summary: dict[str, str], arguments: dict[str, Any]) -> Entry:
    inputs: list[Entry] = [{"name": argument.rstrip("*")} for argument in arguments]
    for place, argument in enumerate(arguments):
        if argument.endswith("*") or (place == 0 and name in LISTS):
            inputs[place]["list"] = True
    defaults = DEFAULTS.get(name, {}) | arguments
    attributes = [{"name": key, "default": x} for key, x in defaults.items() if isinstance(x, int | float)]
    if summary.get("category") in ("Layer", "Pool", "Normalization"):
        attributes += [
            {"name": key, "visible": False} for key in sorted(HIDDEN - {one["name"] for one in attributes})
        ]
    enums = {key: words for key, words in ENUMS.items() if key in arguments}
    if name in ("Scatter", "ScatterValue"):  # As PyTorch's rule takes them.
        enums["reduce"] = ["", "add", "multiply"]
    if name.endswith("DPadding"):
        enums["padding"] = ENUMS["pad_mode"]
    if summary.get("category") in ("Layer", "Pool") or name.startswith("Resize"):
        enums |= {key: ENUMS[key] for key in ("format", "pad_mode")}
    numbered = {key: dict(enumerate(words)) for key, words in enums.items()}
    for key in {"format", "data_format"} & numbered.keys():
        numbered[key][14] = "NCDHW"
    return {"name": name, **summary, "inputs": inputs, "attributes": attributes, "enums": numbered}


def lite_entry(op: Entry) -> Entry:
    fields = op.get("attributes", [])
    if op["name"] == "ArgMinFusion":  # The converter leaves it out for MindSpore's Argmin.
        fields = [field | {"default": 1} if field["name"] == "top_k" else field for field in fields]
    entry = {"name": op["name"], "module": "lite"}
    entry |= {key: op[key] for key in ("category", "description", "inputs", "outputs") if key in op}
    kept = ("name", "type", "default", "visible")
    enums = {field["name"]: field["values"] for field in fields if "values" in field}
    return entry | {
        "attributes": [{key: field[key] for key in kept if key in field} for field in fields],
        "enums": {key: x if isinstance(x, dict) else dict(enumerate(x)) for key, x in enums.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    arguments = generated_arguments(parser.parse_args().package)
    for ops, names in ARGUMENTS.items():
        arguments |= {op: dict.fromkeys(names.split()) for op in ops.split()}
    entries = [own_entry(op, summary, arguments[op]) for op, summary in read_summaries("mindir").items()]
    lite = json.loads((HERE.parents[1] / "metadata/mslite.json").read_text())
    entries += [lite_entry(op) for op in lite if op["version"] == 2]
    entries.sort(key=lambda entry: (entry.get("module", ""), entry["name"]))
    write_catalog("mindir", [{key: value for key, value in entry.items() if value} for entry in entries])


if __name__ == "__main__":
    main()
