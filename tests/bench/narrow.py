"""Measure the engine on float16, int8 and 4-bit models and on long LSTMs, beside ONNX Runtime and TFLite.

Each model is generated, measured and deleted in turn. The largest takes 6 GB of disk, and ONNX Runtime needs
about twice that in memory to run it.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean

from engine import HERE, Row, compare, launch, parse_arguments, peer_command, print_table

GENERATED = ["decoder-float32", "decoder-float16", "decoder-int8", "decoder-4-bit", "lstm-10000"]
PRETRAINED = ["minilm-float16", "resnet18-qdq"]
LARGE = {"lstm-50000": ["run"], "llama-1b-float16": ["run"], "llama-8b-4-bit": ["run", "nan", "profile"]}


@contextmanager
def written(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        subprocess.run([sys.executable, str(HERE / "narrow_models.py"), name, str(folder)], check=True)
        subprocess.run(["sync", *map(str, folder.iterdir())], check=True)  # Or that would go on meanwhile.
        yield folder


def compare_written(opscope: Path, name: str, threads: int) -> Row:
    with written(name) as folder:
        return compare(opscope, folder, "ONNX Runtime", threads)


def cell(ours: float, theirs: float, digits: int = 0) -> str:
    return f"{ours:.{digits}f} / {theirs:.{digits}f} = {ours / theirs:.2f}"


def first_times(row: Row) -> tuple[float, float]:
    return row.ours.start_ms, row.theirs.warm["loaded_ms"]


def warm_times(row: Row) -> tuple[float, float]:
    return row.ours.warm["total_ms"], row.theirs.warm["total_ms"]


def print_summary(title: str, times: list[tuple[float, float]]) -> None:
    ratios = [ours / theirs for ours, theirs in times]
    print(f"{title}: a geometric mean of {geometric_mean(ratios):.2f}, and at most {max(ratios):.2f}.\n")


def measure_large(opscope: Path, name: str, threads: int) -> list[list[str]]:
    """Each command's whole process, beside ONNX Runtime loading the model and running it once."""
    print(f"measuring {name}", file=sys.stderr)
    with written(name) as folder:
        model, x = str(folder / "model.onnx"), str(folder / "x.npy")
        options = [model, "--json", f"--threads={threads}", f"--input=x={x}"]
        ours = [launch([str(opscope), command, *options]) for command in LARGE[name]]
        theirs = launch(
            peer_command(peer="ONNX Runtime", model=model, inputs={"x": x}, threads=threads, warm=False)
        )
    return [
        [
            name,
            f"`{command}`",
            cell(process.milliseconds / 1000, theirs.printed["loaded_ms"] / 1000, 2),
            cell(process.processor_ms / 1000, theirs.printed["processor_ms"] / 1000, 2),
            cell(process.peak_mb, theirs.peak_mb),
        ]
        for command, process in zip(LARGE[name], ours, strict=True)
    ]


def main() -> None:
    arguments = parse_arguments(__doc__)
    opscope, threads = arguments.opscope.resolve(), arguments.threads
    generated = [compare_written(opscope, name, threads) for name in GENERATED]
    mobilenet = compare(opscope, arguments.shared / "corpus/tflite/vww-mobilenet-int8", "TFLite", threads)
    pretrained = [compare_written(opscope, name, threads) for name in PRETRAINED]
    print(f"Each cell is opscope / peer, with {threads} threads.\n")
    print_table(
        ["Model", "Peer", "First tensor, ms", "Again, ms"],
        [
            [row.name, row.peer, cell(*first_times(row)), cell(*warm_times(row), 2)]
            for row in [*generated, mobilenet, *pretrained]
        ],
    )
    print_summary("First tensor, of the decoders and the LSTM", [first_times(row) for row in generated])
    print_summary("Again, of those and MobileNet", [warm_times(row) for row in [*generated, mobilenet]])
    sys.stdout.flush()
    print_table(
        ["Model", "Command", "Time, s", "Processor time, s", "Peak memory, MB"],
        [row for name in LARGE for row in measure_large(opscope, name, threads)],
    )


if __name__ == "__main__":
    main()
