"""Records MindSpore Lite files, their inputs, and the results that the makers' runtime gives for them.

usage: record.py LITE_PYTHON GROUP...

LITE_PYTHON is a Python 3.7 with mindspore-lite 2.0.0 and numpy. This script itself needs numpy, onnx,
onnxruntime, tensorflow and flatbuffers. Each group becomes tests/core/formats/mslite/recorded/GROUP.npz,
with the entries CASE/model, CASE/tolerance, CASE/input/NAME and CASE/output/NAME.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from case import Array, Case

HERE = Path(__file__).resolve().parent
RECORDED = HERE.parents[2] / "tests/core/formats/mslite/recorded"
SOURCE_NAMES = {"": "model.ms", "ONNX": "source.onnx", "TFLITE": "source.tflite", "TF": "source.pb"}


def prepare(case: Case, folder: Path) -> None:
    folder.mkdir(parents=True)
    source = SOURCE_NAMES[case.kind]
    (folder / source).write_bytes(case.model)
    np.savez(folder / "inputs.npz", allow_pickle=False, **case.inputs)
    job = {"kind": case.kind, "source": source, "settings": case.settings, "fp16": case.fp16}
    (folder / "job.json").write_text(json.dumps(job))
    if case.expected:
        np.savez(folder / "outputs.npz", allow_pickle=False, **case.expected)


def entries(case: Case, folder: Path) -> dict[str, Array]:
    found = {}
    twins = {f"{case.name}_{name}": model for name, model in case.twins.items()}
    for name, model in {case.name: (folder / "model.ms").read_bytes(), **twins}.items():
        found[f"{name}/model"] = np.frombuffer(model, np.uint8)
        found[f"{name}/tolerance"] = np.array(case.tolerance)
        for kind in ["input", "output"]:
            found |= {f"{name}/{kind}/{key}": x for key, x in np.load(folder / f"{kind}s.npz").items()}
    return found


def record(group: str, lite_python: str, scratch: Path) -> bool:
    cases = list(importlib.import_module(group + "_cases").cases())
    for case in cases:
        prepare(case, scratch / case.name)
    subprocess.run([lite_python, HERE / "worker.py", *(scratch / case.name for case in cases)], check=True)
    archive: dict[str, Array] = {}
    failed = False
    for case in cases:
        try:
            archive |= entries(case, scratch / case.name)
        except FileNotFoundError:
            print(f"{case.name} failed: {(scratch / case.name / 'log').read_text()}", file=sys.stderr)
            failed = True
    RECORDED.mkdir(exist_ok=True, parents=True)
    np.savez_compressed(RECORDED / f"{group}.npz", allow_pickle=False, **archive)
    return not failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lite_python")
    parser.add_argument("groups", nargs="+", choices=["onnx", "tensorflow", "written"])
    parser.add_argument("--keep", type=Path, help="a new folder in which each case's files stay")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (arguments.keep or Path(temporary)).resolve()
        return 0 if all([record(group, arguments.lite_python, scratch) for group in arguments.groups]) else 1


if __name__ == "__main__":
    sys.exit(main())
