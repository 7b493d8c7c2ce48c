"""Plain objects for what the program prints as JSON."""

import html
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Source:
    """A line of the model's own code."""

    file: str
    line: int
    code: str | None


@dataclass(frozen=True)
class Port:
    """An input or output. A dynamic dimension is its name, or None."""

    name: str
    dtype: str
    shape: list[int | str | None] | None


@dataclass(frozen=True)
class Node:
    """A node of the graph that runs, with the names of its tensors."""

    name: str
    op: str
    inputs: list[str]
    outputs: list[str]
    module: str | None


@dataclass(frozen=True)
class Divergence:
    """The node of each model at which they first differ; if degraded, the one that adds most error."""

    a: str | None
    b: str | None
    reason: str
    causes: list[str]
    module: str | None
    source: Source | None


@dataclass(frozen=True)
class Output:
    """An output of both models. `error` is a share of its signal, and None if it has no finite measure."""

    a: str
    b: str
    agrees: bool
    error: float | None
    bound: float | None


@dataclass(frozen=True)
class Pair:
    """A tensor of A, and its partner in B. `snr_db` is None where they are equal."""

    a: str
    b: str
    max_error: float | None
    cosine: float | None
    snr_db: float | None
    within_tolerance: bool
    module: str | None


@dataclass(frozen=True, repr=False)
class _Report:
    text: str
    notes: list[str]
    json: dict[str, Any] = field(compare=False)

    def __repr__(self) -> str:
        return "\n".join([self.text.rstrip(), *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        headline, _, rest = repr(self).partition("\n")
        style = "overflow-x: auto; white-space: pre"
        return f'<p><b>{html.escape(headline)}</b></p><pre style="{style}">{html.escape(rest)}</pre>'


@dataclass(frozen=True, repr=False)
class NanReport(_Report):
    """`culprit` is the node where NaN or Inf starts, or None. `json` has all of `opscope nan --json`."""

    culprit: str | None
    module: str | None
    source: Source | None
    affected_outputs: list[str]


@dataclass(frozen=True, repr=False)
class DiffReport(_Report):
    """`json` has all of `opscope diff --json`."""

    verdict: Literal["same", "close", "degraded", "diverges"]
    first_divergence: Divergence | None
    outputs: list[Output]
    pairs: list[Pair]

    @property
    def agrees(self) -> bool:
        """Whether no node is at fault, and every output is within its bound."""
        return self.verdict in ("same", "close")


_PARTS: dict[str, Any] = {"source": Source, "first_divergence": Divergence}


def built(kind: type[Result], data: dict[str, Any]) -> Result:
    """Takes the keys that are fields of `kind`."""
    values = {item.name: data.get(item.name) for item in fields(kind)}  # type: ignore[arg-type]
    for name, part in _PARTS.items():
        if values.get(name):
            values[name] = built(part, data[name])
    return kind(**values)


def nan_report(data: dict[str, Any], notes: list[str]) -> NanReport:
    return built(NanReport, {**data, "notes": notes, "json": data})


def diff_report(data: dict[str, Any], notes: list[str]) -> DiffReport:
    outputs = [built(Output, output) for output in data.get("outputs", [])]
    pairs = [built(Pair, pair) for pair in data.get("pairs", [])]
    return built(DiffReport, {**data, "outputs": outputs, "pairs": pairs, "notes": notes, "json": data})
