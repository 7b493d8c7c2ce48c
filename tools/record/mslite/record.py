"""Records MindSpore Lite files, their inputs, and the results that the makers' runtime gives for them.

usage: record.py PACKAGE GROUP...

PACKAGE is the folder mindspore_lite of the wheel mindspore-lite 2.0.0 for Linux on x86-64, unpacked or
installed. This script needs g++, numpy, onnx, torch, tensorflow and flatbuffers. Each group becomes
tests/core/formats/mslite/recorded/GROUP.npz, with the entries CASE/model, CASE/tolerance, CASE/input/NAME and
CASE/output/NAME, and for some cases CASE/departure, CASE/doubt, CASE/source or CASE/dump/FILE.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from case import Array, Case
from lite import Lite

HERE = Path(__file__).resolve().parent
RECORDED = HERE.parents[2] / "tests/core/formats/mslite/recorded"
GROUPS = ["onnx", "tensorflow", "written", "rare", "kernels", "networks"]


def entries(case: Case, lite: Lite, folder: Path) -> dict[str, Array]:
    lite.convert(case, folder)
    outputs = case.expected or lite.run(case.inputs, folder)
    shared = {"tolerance": np.array(case.tolerance)} | ({case.note: np.array(True)} if case.note else {})
    shared |= {f"input/{name}": x for name, x in case.inputs.items()}
    shared |= {f"output/{name}": x for name, x in outputs.items()}
    if case.keeps_source:
        shared["source"] = np.frombuffer(case.model, np.uint8)
    if case.node_by_node:
        results = sorted((folder / "dump").glob("*_output_*_shape_*"))
        shared |= {f"dump/{path.name}": np.fromfile(path, np.uint8) for path in results}
    twins = {f"{case.name}_{name}": model for name, model in case.twins.items()}
    found = {}
    for name, model in {case.name: (folder / "model.ms").read_bytes(), **twins}.items():
        found[f"{name}/model"] = np.frombuffer(model, np.uint8)
        found |= {f"{name}/{key}": x for key, x in shared.items()}
    return found


def record(group: str, lite: Lite, scratch: Path) -> bool:
    archive: dict[str, Array] = {}
    failed = False
    for case in importlib.import_module(group + "_cases").cases():
        try:
            archive |= entries(case, lite, scratch / case.name)
        except subprocess.SubprocessError:
            print(f"{case.name} failed: {(scratch / case.name / 'log').read_text()}", file=sys.stderr)
            failed = True
    RECORDED.mkdir(exist_ok=True, parents=True)
    np.savez_compressed(RECORDED / f"{group}.npz", allow_pickle=False, **archive)
    return not failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--keep", type=Path, help="a new folder in which each case's files stay")
    arguments = parser.parse_args()
    lite = Lite(arguments.package)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (arguments.keep or Path(temporary)).resolve()
        return 0 if all([record(group, lite, scratch) for group in arguments.groups]) else 1


if __name__ == "__main__":
    sys.exit(main())
