"""Converts and runs models with the makers' mindspore-lite 2.0.0 package, which needs Python 3.7.

Each folder named on the command line holds job.json and inputs.npz, and gets model.ms and outputs.npz
unless it has them.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import sys
from pathlib import Path
from typing import Any

import mindspore_lite as lite
import numpy as np


def convert(job: dict[str, Any]) -> None:
    converter = lite.Converter()
    converter.save_type = lite.ModelType.MINDIR_LITE
    converter.weight_fp16 = job["fp16"]
    if job["kind"] == "ONNX":
        converter.input_format = lite.Format.NCHW
    Path("settings.cfg").write_text(job["settings"])
    kind = getattr(lite.FmkType, job["kind"])
    converter.convert(kind, job["source"], "model", config_file="settings.cfg" if job["settings"] else "")


def run() -> None:
    context = lite.Context()
    context.target = ["cpu"]
    context.cpu.thread_num = 1
    model = lite.Model()
    model.build_from_file("model.ms", lite.ModelType.MINDIR_LITE, context)
    given = np.load("inputs.npz")
    inputs = model.get_inputs()
    for tensor in inputs:
        tensor.set_data_from_numpy(given[tensor.name])
    np.savez("outputs.npz", **{tensor.name: tensor.get_data_to_numpy() for tensor in model.predict(inputs)})


def work(folder: str) -> None:
    os.chdir(folder)
    with open("log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    job = json.loads(Path("job.json").read_text())
    if job["kind"]:
        convert(job)
    if not Path("outputs.npz").exists():
        run()


def main() -> None:
    # The package keeps state between conversions and sometimes aborts, so each gets a process.
    for folder in sys.argv[1:]:
        process = multiprocessing.Process(target=work, args=(folder,), daemon=True)
        process.start()
        process.join(60)
        process.kill()


if __name__ == "__main__":
    main()
