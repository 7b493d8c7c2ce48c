"""Measures what a call from Python adds to the program's own time."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
import opscope  # noqa: E402

PROGRAM = os.environ["OPSCOPE_PROGRAM"] = sys.argv[1]
CASES = ["onnx/mnist-external-data", "onnx/ultraface-opset9", "tflite/resnet8-float"]


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(15):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def measure(case: Path, fed: Path) -> None:
    path = case / json.loads((case / "case.json").read_text())["model"]
    model = opscope.open(path)
    shape = [size if isinstance(size, int) else 1 for size in model.inputs[0].shape or []]
    x = np.random.default_rng(0).random(shape, np.float32)
    np.save(fed, x)

    def command(*words: str | Path) -> float:
        return milliseconds(
            lambda: subprocess.run([PROGRAM, *words, "--input", fed], capture_output=True, check=True)
        )

    print(case.name)
    for title, call, own in [
        ("open and run", lambda: opscope.open(path).run(x), command("run", path)),
        ("run again", lambda: model.run(x), command("run", path)),
        ("find_nan", lambda: opscope.find_nan(path, x), command("nan", path)),
        ("diff", lambda: opscope.diff(path, path, x), command("diff", path, path)),
    ]:
        taken = milliseconds(call)
        print(
            f"  {title}: {taken:.1f} ms, {taken - own:+.1f} ms against the command, {taken / own:.2f} times"
        )


warnings.simplefilter("ignore", opscope.Note)
with tempfile.TemporaryDirectory() as scratch:
    for name in CASES:
        measure(Path(sys.argv[2], "corpus", name), Path(scratch, "x.npy"))
