"""What the campaign knows of one pair of models."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Case:
    name: str
    arguments: list[str]  # Of `opscope diff`.
    bound: float
    # As the real runtime gives the outputs: B against A, B against its faithful twin, and that against A.
    error: float
    moved: float = 0
    faithful_error: float = 0
    side: str = "b"  # The model in which the fault's nodes are known,
    culprits: list[str] = field(default_factory=list)  # and their names. Empty for a faithful conversion.


def relative_error(expected: list[Any], outputs: list[Any]) -> float:
    """Of the worst output. NaN and a change of shape count as very far."""
    far, worst = 1e9, 0.0
    for want, got in zip(expected, outputs, strict=True):
        if want.shape != got.shape or not np.isfinite(got).all():
            return far
        worst = max(worst, float(np.linalg.norm(got.astype(np.float64) - want) / np.linalg.norm(want)))
    return worst
