"""A debugger for neural-network graphs: run any node, find where NaN starts or two models first differ.

Each call is a command of the program `opscope`, which runs in a process of its own. Keyword arguments
that a function does not list are that command's options: `dim={"batch": 2}` is `--dim batch=2`, and
`fp16=True` is `--fp16`.
"""

from ._debugging import assert_agree, diff, find_nan
from ._model import Model, open
from ._program import Error, Note
from ._results import DiffReport, Divergence, NanReport, Node, Output, Pair, Port, Source
from ._window import show

__all__ = [
    "DiffReport",
    "Divergence",
    "Error",
    "Model",
    "NanReport",
    "Node",
    "Note",
    "Output",
    "Pair",
    "Port",
    "Source",
    "assert_agree",
    "diff",
    "find_nan",
    "open",
    "show",
]
