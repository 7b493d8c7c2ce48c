"""Cases that share their inputs and are exported as one program."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # Declares the operators of PT2E.
import torchvision
import transformers.integrations.moe  # noqa: F401

Tensors = dict[str, torch.Tensor]
NAMES = {
    "torch": torch,
    "F": torch.nn.functional,
    "aten": torch.ops.aten,
    "quantized": torch.ops.quantized_decomposed,
    "vision": torchvision.ops,
    "math": math,
    "operator": operator,
    "inf": math.inf,
}


@dataclass
class Family:
    # Its argument says whether they are for the recorded run, and not for the export.
    inputs: Callable[[bool], Tensors]
    # Python over the inputs' names, one case to a line: an expression, after any statements and a semicolon.
    cases: str
    dynamic_axes: dict[str, tuple[int, ...]] | None = None
    decomposes: bool = True
    helpers: dict[str, Any] | None = None

    def dynamic_shapes(self) -> Any:
        if self.dynamic_axes is None:
            return None
        axes = self.dynamic_axes
        return (
            {
                name: dict.fromkeys(axes.get(name, ()), torch.export.Dim.DYNAMIC)
                for name in self.inputs(False)
            },
        )


class Cases(torch.nn.Module):
    def __init__(self, family: Family) -> None:
        super().__init__()
        self.family = family

    def by_case(self, inputs: Tensors) -> dict[str, list[Any]]:
        results = {}
        for line in self.family.cases.strip().splitlines():
            names = NAMES | (self.family.helpers or {}) | inputs
            case = " ".join(line.split())
            statements, _, expression = case.rpartition("; ")
            try:
                exec(statements, names)
                results[case] = torch.utils._pytree.tree_leaves(eval(expression, names))
            except Exception as error:
                raise RuntimeError(case) from error
        return results

    def forward(self, t: Tensors) -> list[Any]:
        return [tensor for tensors in self.by_case(t).values() for tensor in tensors]


def each(pattern: str, words: str) -> str:
    """One case for each word, which takes the place of the @."""
    return "".join(pattern.replace("@", word) + "\n" for word in words.split())
