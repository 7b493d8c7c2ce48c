"""Writes metadata/pt2.json: one line for each operator, with the arguments of all its overloads.

usage: python -m tools.metadata.pt2

Names, defaults, and what an operator overwrites or gives a view of, come from the installed torch,
torchvision and transformers; categories and summaries from pt2_summaries.txt.
"""

import math
from collections import defaultdict
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # Declares the operators of PT2E.
import torchvision  # noqa: F401
import transformers.integrations.moe  # noqa: F401

from tools.metadata.files import read_summaries, write_catalog

HIDDEN = {
    "device",
    "layout",
    "pin_memory",
    "memory_format",
    "non_blocking",
    "cudnn_enable",
    "cudnn_enabled",
    "momentum",
}
# The file would be three times as long with these, and no exported model holds them.
LEFT_OUT = ("_foreach", "_fused", "_sparse", "_nested", "_test", "_amp", "mkldnn", "cudnn", "miopen", "mps")


def declared_operators() -> dict[tuple[str, str], list[Any]]:
    spaces = ("aten::", "quantized_decomposed::", "torchvision::", "transformers::")
    overloads = sorted(
        name.partition(".") for name in torch._C._dispatch_get_all_op_names() if name.startswith(spaces)
    )
    schemas = [torch._C._get_schema(name, overload) for name, _, overload in overloads]
    operators = defaultdict(list)
    for schema in schemas:
        space, name = schema.name.split("::")
        if not any(word in name for word in LEFT_OUT):
            operators["" if space == "aten" else space, name].append(schema)
    return operators


def plain(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def describe_attributes(schemas: list[Any]) -> list[dict[str, Any]]:
    """A default stands only if every overload that has one agrees, so that no rule is given a wrong one."""
    types: dict[str, str] = {}
    defaults: dict[str, list[Any]] = defaultdict(list)
    for argument in (argument for schema in schemas for argument in schema.arguments):
        kind = str(argument.type).removeprefix("Optional[").removesuffix("]")
        if "Tensor" in kind:
            continue
        types.setdefault(
            argument.name, kind.removeprefix("List[") + "[]" if kind.startswith("List[") else kind
        )
        # A convolution's "valid" is its other overload's padding of 0.
        if argument.default_value not in (None, "valid", *defaults[argument.name]):
            defaults[argument.name].append(argument.default_value)
    attributes = []
    for name, kind in types.items():
        attribute: dict[str, Any] = {"name": name, "type": "type" if name.endswith("dtype") else kind}
        if len(defaults[name]) == 1 and name not in HIDDEN and not name.endswith("dtype"):
            attribute["default"] = plain(defaults[name][0])
        attributes.append(attribute | ({"visible": False} if name in HIDDEN else {}))
    return attributes


def describe_effects(name: str, schemas: list[Any]) -> dict[str, Any]:
    aliased = [argument for schema in schemas for argument in schema.arguments if argument.alias_info]
    written = sorted({argument.name for argument in aliased if argument.alias_info.is_write})
    # transpose_ and its like change only how a tensor is seen.
    reshapes = name in (
        "squeeze_",
        "unsqueeze_",
        "transpose_",
        "t_",
        "swapaxes_",
        "swapdims_",
        "as_strided_",
        "detach_",
    )
    is_view = reshapes or name in ("_unsafe_view", "unsafe_split", "unsafe_chunk")
    if is_view or any(not argument.alias_info.is_write for argument in aliased):
        return {"view": True}
    return {"writes": written} if written else {}


def describe_arguments(schemas: list[Any]) -> dict[str, Any]:
    inputs = {
        argument.name: {"name": argument.name}
        | ({"list": True} if "List" in str(argument.type) else {})
        | ({"optional": True} if str(argument.type).startswith("Optional") else {})
        for schema in schemas
        for argument in schema.arguments
        if "Tensor" in str(argument.type)
    }
    results = max((schema.returns for schema in schemas), key=len)
    outputs = [{"name": result.name or f"result{index or ''}"} for index, result in enumerate(results)]
    return {"inputs": list(inputs.values()), "outputs": outputs, "attributes": describe_attributes(schemas)}


def main() -> None:
    summaries = read_summaries("pt2")
    operators = declared_operators()
    for key in summaries:
        domain, _, name = key.rpartition(".")
        assert (domain, name) in operators or domain in ("python", "higher_order"), key
        operators.setdefault((domain, name), [])
    ops = []
    for (domain, name), schemas in sorted(operators.items()):
        key = f"{domain}.{name}" if domain else name
        summary = summaries.get(key) or summaries.get(key.removesuffix("_"), {})
        entry = (
            {"name": name}
            | ({"module": domain} if domain else {})
            | summary
            | describe_effects(name, schemas)
        )
        usual = [schema for schema in schemas if not any(argument.is_out for argument in schema.arguments)]
        # Of an operator that does not run, only its effects matter.
        ops.append(entry | (describe_arguments(usual) if summary and usual else {}))
    write_catalog("pt2", ops)


if __name__ == "__main__":
    main()
