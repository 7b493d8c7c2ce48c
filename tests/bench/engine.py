"""Measure opscope's engine beside TensorFlow, ONNX Runtime, TFLite and numpy, and print Markdown tables.

This script imports none of them: a child process inherits the peak memory of its parent.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

HERE = Path(__file__).resolve().parent
TENSORFLOW_OUTPUTS = {
    "lstm_seeded": ["lstm_4/out:0"],
    "function_seeded": ["identity_1:0"],
    "mobilenet-v1-keras-frozen": ["output_0:0"],
    "face-mask-ssd-frozen": ["loc_branch_concat_1/concat:0", "cls_branch_concat_1/concat:0"],
}
ONNX_CASES = ["ultraface-opset9", "magika-tf2onnx", "ppocr-cls-paddle", "bert_squad_small"]
TFLITE_CASES = ["mobilenet-v1-uint8", "vww-mobilenet-int8"]


@dataclass
class Measurement:
    start_ms: float
    warm_ms: float
    peak_mb: float


@dataclass
class Row:
    name: str
    peer: str
    ours: Measurement
    theirs: Measurement


def launch(command: list[str]) -> tuple[Any, float, float]:
    """Gives the JSON that a command prints, the milliseconds until it began to, and its peak megabytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages)
        assert process.stdout is not None
        output = process.stdout.read(1)
        elapsed = 1000 * (time.perf_counter() - start)
        output += process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            messages.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{messages.read().decode(errors='replace')}")
    return json.loads(output), elapsed, usage.ru_maxrss / 1024


def measure(once: list[str], warm: list[str], starts: int) -> Measurement:
    warm_ms = launch(warm)[0]["total_ms"]  # This also brings the files into the page cache.
    return Measurement(
        *min((start, warm_ms, peak) for _, start, peak in (launch(once) for _ in range(starts)))
    )


def peer_command(**job: Any) -> list[str]:
    return [sys.executable, str(HERE / "engine_peers.py"), json.dumps(job)]


def compare(opscope: Path, folder: Path, peer: str, threads: int) -> Row:
    print(f"measuring {folder.name}", file=sys.stderr)
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    model, outputs = str(folder / case["model"]), TENSORFLOW_OUTPUTS.get(folder.name, [])
    inputs = {name: str(folder / file) for name, file in case["inputs"].items()}
    options = [model, "--json", f"--threads={threads}", *(f"--node={name}" for name in outputs)]
    options += [f"--input={name}={path}" for name, path in inputs.items()]
    job = {"peer": peer, "model": model, "inputs": inputs, "outputs": outputs, "threads": threads}
    starts = 3 if peer == "ONNX Runtime" else 1
    ours = measure([str(opscope), "run", *options], [str(opscope), "profile", *options], starts)
    theirs = measure(peer_command(**job, warm=False), peer_command(**job, warm=True), starts)
    return Row(folder.name, peer, ours, theirs)


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    for cells in [titles, ["---"] * len(titles), *rows]:
        print(f"| {' | '.join(cells)} |")
    print()


def print_rows(rows: list[Row]) -> None:
    print_table(
        ["Model", "Peer", "Start to tensor, ms", "Warm run, ms", "Warm ratio", "Peak memory, MB"],
        [
            [
                row.name,
                row.peer,
                f"{row.ours.start_ms:.0f} / {row.theirs.start_ms:.0f}",
                f"{row.ours.warm_ms:.2f} / {row.theirs.warm_ms:.2f}",
                f"{row.ours.warm_ms / row.theirs.warm_ms:.2f}",
                f"{row.ours.peak_mb:.0f} / {row.theirs.peak_mb:.0f}",
            ]
            for row in rows
        ],
    )


def print_targets(rows: list[Row], statistics_speedup: float) -> None:
    def start_speedup(peer: str) -> float:
        return geometric_mean(row.theirs.start_ms / row.ours.start_ms for row in rows if row.peer == peer)

    def at_least(name: str, value: float, target: float) -> list[str]:
        return [name, f"{value:.2f}", f"at least {target}", "yes" if value >= target else "no"]

    def at_most(name: str, value: float, target: float) -> list[str]:
        return [name, f"{value:.2f}", f"at most {target}", "yes" if value <= target else "no"]

    warm = [row.ours.warm_ms / row.theirs.warm_ms for row in rows]
    memory = geometric_mean(row.ours.peak_mb / row.theirs.peak_mb for row in rows)
    print_table(
        ["Measure (geometric means, without TFLite)", "Result", "Target", "Met"],
        [
            at_least("Start to tensor, times faster than TensorFlow", start_speedup("TensorFlow"), 10),
            at_least("Start to tensor, times faster than ONNX Runtime", start_speedup("ONNX Runtime"), 3),
            at_most("Warm run, times their time", geometric_mean(warm), 1.2),
            at_most("Warm run, the worst model", max(warm), 2),
            at_most("Peak memory, times theirs", memory, 1),
            at_least("Statistics and histogram, times faster than numpy", statistics_speedup, 3),
        ],
    )


def statistics_speedup(opscope: Path) -> float:
    ours = launch([str(opscope.with_name("statistics_bench")), "--benchmark_format=json"])[0]
    theirs = launch(peer_command(peer="numpy", inputs={}, warm=True))[0]
    return theirs["total_ms"] / ours["benchmarks"][0]["real_time"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opscope", type=Path)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    opscope, corpus = arguments.opscope.resolve(), arguments.shared / "corpus"
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, str(HERE / "engine_models.py"), scratch], check=True)
        cases = [(corpus / "tf" / name, "TensorFlow") for name in TENSORFLOW_OUTPUTS]
        cases += [(corpus / "onnx" / name, "ONNX Runtime") for name in ONNX_CASES]
        cases += [(folder, "ONNX Runtime") for folder in sorted(Path(scratch).iterdir())]
        cases += [(corpus / "tflite" / name, "TFLite") for name in TFLITE_CASES]
        rows = [compare(opscope, folder, peer, arguments.threads) for folder, peer in cases]
    print(f"Each cell is opscope / peer, with {arguments.threads} threads.\n")
    print_rows(rows)
    print_targets([row for row in rows if row.peer != "TFLite"], statistics_speedup(opscope))


if __name__ == "__main__":
    main()
