"""Converts to MindIR with the makers' converter, for tools/record/mindir/pack.py.

usage: to_mindir.py PACKAGE EXPORTS FOLDER

PACKAGE is as for record.py, and EXPORTS is what mindir/export.py left with mindspore 2.0.0. The sources are
those exports, whose results are MindSpore's, and the cases of this folder, whose results are the runtime's
for the .ms file. Each that converts gets a subfolder of FOLDER. The exports that are whole networks also get
a model.ms.
"""

import argparse
import importlib
import shutil
import subprocess
from pathlib import Path

import numpy as np
from lite import SOURCE_NAMES, Lite


def converts(lite: Lite, folder: Path, verb: str, kind: str, source: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lite.call(folder, verb, kind, str(source), "False")
    except subprocess.SubprocessError:
        return False
    return True


def convert_exports(lite: Lite, exports: Path, target: Path) -> None:
    for results in sorted(exports.glob("*/results.npz")):
        export = results.parent
        if converts(lite, target / export.name, "mindir", "MINDIR", export / "model.mindir"):
            shutil.copy(results, target / export.name)
        if not (export / "line").exists():
            converts(lite, export, "convert", "MINDIR", export / "model.mindir")


def convert_cases(lite: Lite, group: str, target: Path) -> None:
    for case in importlib.import_module(group + "_cases").cases():
        if not case.kind or case.settings or case.fp16 or case.note:
            continue
        folder = target / case.name
        folder.mkdir(parents=True, exist_ok=True)
        source = folder / SOURCE_NAMES[case.kind]
        source.write_bytes(case.model)
        if converts(lite, folder, "mindir", case.kind, source):
            converts(lite, folder, "convert", case.kind, source)
            outputs = case.expected or lite.run(case.inputs, folder)
            arrays = {f"input/{name}": x for name, x in case.inputs.items()}
            arrays |= {f"output/{place}": x for place, x in enumerate(outputs.values())}
            np.savez(folder / "results.npz", allow_pickle=False, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["package", "exports", "folder"]:
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    lite = Lite(arguments.package)
    convert_exports(lite, arguments.exports.resolve(), arguments.folder.resolve())
    for group in ["onnx", "tensorflow", "networks"]:
        convert_cases(lite, group, arguments.folder.resolve())


if __name__ == "__main__":
    main()
