"""Packs the recorded cases into tests/core/formats/mindir/recorded.npz.

usage: pack.py FOLDER

FOLDER has the subfolders 2.0 and 2.10, which export.py filled with mindspore 2.0.0 and 2.10.0, and lite,
which mslite/to_mindir.py filled. The archive has the entries CASE/file/NAME, and CASE/input and CASE/output,
which list the numbers N of the entries array/N.
"""

import argparse
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

TARGET = Path(__file__).resolve().parents[3] / "tests/core/formats/mindir/recorded.npz"
LARGEST_CASE = 100_000
# The converter drops a write and two casts, and Lite's positions are int32, so the results differ.
CHANGED_BY_CONVERTER = ("Counter", "argmax", "astype")

Array: TypeAlias = np.ndarray[Any, Any]


def number_of(array: Array, arrays: list[Array], tolerance: float) -> int:
    """Most cases share their inputs, and the releases agree on most results."""
    for number, other in enumerate(arrays):
        alike = other.shape == array.shape and other.dtype == array.dtype
        if alike and np.allclose(other, array, 0, tolerance, equal_nan=True):
            return number
    arrays.append(array)
    return len(arrays) - 1


def files_of(case: Path, group: str) -> list[Path]:
    patterns = ["*.mindir", "*_variables/*"] + (["*.ms"] if group != "lite" else [])
    return [path for pattern in patterns for path in sorted(case.glob(pattern))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    entries: dict[str, Array] = {}
    arrays: list[Array] = []
    for group in ["2.0", "2.10", "lite"]:
        for results in sorted((folder / group).glob("*/results.npz")):
            case, files = results.parent, files_of(results.parent, group)
            is_changed = group == "lite" and case.name.startswith(CHANGED_BY_CONVERTER)
            if is_changed or sum(path.stat().st_size for path in [results, *files]) > LARGEST_CASE:
                continue
            name = f"{group}_{case.name}"
            entries |= {
                f"{name}/file/{path.relative_to(case)}": np.fromfile(path, np.uint8) for path in files
            }
            recorded = np.load(results)
            for side, tolerance in [("input", 0), ("output", 2e-6)]:
                numbers = [
                    number_of(recorded[key], arrays, tolerance) for key in recorded if key.startswith(side)
                ]
                entries[f"{name}/{side}"] = np.array(numbers, np.int32)
    entries |= {f"array/{number}": array for number, array in enumerate(arrays)}
    np.savez_compressed(TARGET, allow_pickle=False, **entries)


if __name__ == "__main__":
    main()
