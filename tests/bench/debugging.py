"""Time `nan` and `diff` beside plain runs of the same models, and print a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from engine import print_table
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper

REPEATS = 3
Row = tuple[str, Path, Path, list[str]]


def save(
    path: Path, nodes: list[Any], inputs: dict[str, list[int]], outputs: list[str], weights: dict[str, Any]
) -> Path:
    graph = helper.make_graph(
        nodes,
        "bench",
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.asarray(values, np.float32), name) for name, values in weights.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def convolutions(path: Path, side: int, prefix: str, factor: float) -> Path:
    """Twelve layers of 16 channels, with the seventh's weights times `factor`."""
    random, nodes, weights, x = np.random.default_rng(0), [], {}, "x"
    for i in range(12):
        weights[f"w{i}"] = random.standard_normal((16, 16, 3, 3)) / 8.5 * (factor if i == 6 else 1)
        nodes.append(helper.make_node("Conv", [x, f"w{i}"], [f"{prefix}conv{i}"], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"{prefix}conv{i}"], [x := f"{prefix}relu{i}"]))
    return save(path, nodes, {"x": [1, 16, side, side]}, [x], weights)


def heads(path: Path, count: int, prefix: str, factor: float) -> Path:
    """So many inputs, each with an output of its own."""
    nodes = [
        helper.make_node("Mul", [f"x{i}", "odd" if i == count // 2 else "w"], [f"{prefix}y{i}"])
        for i in range(count)
    ]
    inputs = {f"x{i}": [64] for i in range(count)}
    return save(path, nodes, inputs, [node.output[0] for node in nodes], {"w": 3, "odd": 3 * factor})


def chain(path: Path, length: int, prefix: str, factor: float) -> Path:
    """Elementwise ops on 32 MB, which a plain run fuses into a few passes."""
    nodes, x = [], "x"
    for i in range(length):
        constant = "odd" if i == length // 2 else "gain" if i % 2 == 0 else "shift"
        nodes.append(helper.make_node("Add" if i % 2 else "Mul", [x, constant], [x := f"{prefix}t{i}"]))
    return save(path, nodes, {"x": [2048, 4096]}, [x], {"gain": 0.9, "shift": 0.1, "odd": 0.9 * factor})


def pairs(folder: Path, shared: Path) -> Iterator[Row]:
    palm = shared / "corpus/mslite/palm_detection"
    yield (
        "palm_detection, TFLite against MindSpore Lite",
        palm / "source.tflite",
        palm / "palm_detection_lite.ms",
        [],
    )
    tokens = np.random.default_rng(0).integers(1000, 30000, (2, 128))
    np.savez(
        folder / "text.npz", input_ids=tokens, attention_mask=np.ones_like(tokens), token_type_ids=0 * tokens
    )
    minilm = [
        Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"))
        for name in ("model", "model_quantized")
    ]
    yield "MiniLM against its int8 file", minilm[0], minilm[1], [f"--input={folder / 'text.npz'}"]
    for title, write, sizes in (
        ("Convolutions on {0} × {0} pixels", convolutions, (400, 1265)),
        ("{} inputs and outputs", heads, (1000, 10000)),
        ("A chain of {} elementwise ops on 32 MB", chain, (120,)),
    ):
        for size in sizes:
            a = write(folder / "a.onnx", size, "", 1)
            yield title.format(size) + ", one fault", a, write(folder / "b.onnx", size, "", 1.1), []
            yield (
                title.format(size) + ", one fault, renamed",
                a,
                write(folder / "b.onnx", size, "b_", 1.1),
                [],
            )


def measure(command: list[Any]) -> tuple[float, float]:
    """The least seconds of a few runs, and the peak megabytes."""
    results = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"{command} failed")
        results.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opscope", type=Path)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/")
    arguments = parser.parse_args()
    opscope, rows = arguments.opscope, []
    with tempfile.TemporaryDirectory() as scratch:
        for title, a, b, options in pairs(Path(scratch), arguments.shared):
            print(f"measuring {title}", file=sys.stderr)
            run_a, run_b = (measure([opscope, "run", model, *options])[0] for model in (a, b))
            nan, _ = measure([opscope, "nan", b, *options])
            half, _ = measure([opscope, "nan", a, "--fp16", *options])
            diff, peak = measure([opscope, "diff", a, b, *options])
            ratios = f"{nan / run_b:.1f}", f"{half / run_a:.1f}", f"{diff / (run_a + run_b):.1f}"
            rows.append([title, f"{1000 * (run_a + run_b):.0f}", *ratios, f"{peak:.0f}"])
    print_table(
        [
            "Models",
            "Both runs, ms",
            "`nan` / run",
            "With `--fp16`",
            "`diff` / both runs",
            "Peak of `diff`, MB",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
