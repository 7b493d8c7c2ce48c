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
from typing import Any, NamedTuple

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
    peak_mb: float
    warm: dict[str, float]


@dataclass
class Row:
    name: str
    peer: str
    ours: Measurement
    theirs: Measurement


class Process(NamedTuple):
    printed: Any  # As JSON.
    milliseconds: float  # Until it began to print.
    peak_mb: float
    processor_ms: float


def launch(command: list[str]) -> Process:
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
    return Process(
        json.loads(output), elapsed, usage.ru_maxrss / 1024, 1000 * (usage.ru_utime + usage.ru_stime)
    )


def measure(once: list[str], warm: list[str], starts: int) -> Measurement:
    figures = launch(warm).printed  # This also brings the files into the page cache.
    start_ms, peak_mb = min(launch(once)[1:3] for _ in range(starts))
    return Measurement(start_ms, peak_mb, figures)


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
    requests = [str(opscope.with_name("requests_bench")), model, *outputs]
    requests += [f"{name}={path}" for name, path in inputs.items()]
    ours = measure([str(opscope), "run", *options], requests, 3)
    theirs = measure(peer_command(**job, warm=False), peer_command(**job, warm=True), 1)
    return Row(folder.name, peer, ours, theirs)


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    for cells in [titles, ["---"] * len(titles), *rows]:
        print(f"| {' | '.join(cells)} |")
    print()


def print_rows(rows: list[Row]) -> None:
    print_table(
        ["Model", "Peer", "First tensor, ms", "Again, ms", "Peak memory, MB"],
        [
            [
                row.name,
                row.peer,
                f"{row.ours.start_ms:.0f} / {row.theirs.warm['loaded_ms']:.0f}",
                f"{row.ours.warm['total_ms']:.2f} / {row.theirs.warm['total_ms']:.2f}",
                f"{row.ours.peak_mb:.0f} / {row.theirs.peak_mb:.0f}",
            ]
            for row in rows
        ],
    )


def summary(ratios: list[float]) -> str:
    return f"{geometric_mean(ratios):.2g} ({min(ratios):.2g} to {max(ratios):.2g})"


def print_ratios(rows: list[Row]) -> None:
    table = []
    for peer in dict.fromkeys(row.peer for row in rows):
        own = [(row.ours, row.theirs) for row in rows if row.peer == peer]
        first = [ours.start_ms / theirs.warm["loaded_ms"] for ours, theirs in own]
        again = [ours.warm["total_ms"] / theirs.warm["total_ms"] for ours, theirs in own]
        table.append([peer, summary(first), summary(again)])
    print_table(["opscope's time over that of", "First tensor", "Again"], table)


def print_requests(rows: list[Row]) -> None:
    print_table(
        ["Model", "First request, ms", "Second, ms", "First reads, MB", "Second reads, MB"],
        [
            [
                row.name,
                *(f"{row.ours.warm[key]:.0f}" for key in ("first_ms", "second_ms")),
                *(f"{row.ours.warm[key] / 1e6:.1f}" for key in ("first_bytes", "second_bytes")),
            ]
            for row in rows
            if row.ours.warm["first_bytes"] > 10e6
        ],
    )


def statistics_speedup(opscope: Path) -> float:
    ours = launch([str(opscope.with_name("statistics_bench")), "--benchmark_format=json"]).printed
    theirs = launch(peer_command(peer="numpy", inputs={}, warm=True)).printed
    return theirs["total_ms"] / ours["benchmarks"][0]["real_time"]


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("opscope", type=Path)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    return arguments


def main() -> None:
    arguments = parse_arguments(__doc__)
    opscope, corpus = arguments.opscope.resolve(), arguments.shared / "corpus"
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, str(HERE / "engine_models.py"), scratch], check=True)
        cases = [(corpus / "tf" / name, "TensorFlow") for name in TENSORFLOW_OUTPUTS]
        cases += [(corpus / "onnx" / name, "ONNX Runtime") for name in ONNX_CASES]
        cases += [(folder, "ONNX Runtime") for folder in sorted(Path(scratch).iterdir())]
        cases += [(corpus / "tflite" / name, "TFLite") for name in TFLITE_CASES]
        rows = [compare(opscope, folder, peer, arguments.threads) for folder, peer in cases]
    print(f"Each cell is opscope / peer, with {arguments.threads} threads.\n")
    print_rows(rows)
    print_ratios(rows)
    print_requests(rows)
    print(f"Statistics and a histogram are {statistics_speedup(opscope):.1f} times as fast as in numpy.")


if __name__ == "__main__":
    main()
