"""Measure opscope on the .pt2 files of six pretrained models, beside PyTorch."""

import subprocess
import sys
import tempfile
from pathlib import Path

from engine import HERE, launch, measure, parse_arguments, peer_command, print_table, summary

MODELS = ["resnet18", "dinov2", "distilbert", "whisper", "t5", "smollm2"]
PLAIN = {"resnet18", "smollm2"}  # These give only tensors.


def figures_for(opscope: Path, name: str, threads: int) -> list[tuple[float, float]]:
    """Ours and theirs: the whole process, the same without Python's start and imports, and a warm run."""
    print(f"measuring {name}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, str(HERE / "pytorch_models.py"), name, folder], check=True)
        model = str(Path(folder, "model.pt2"))
        subprocess.run(["sync", model], check=True)  # Or that would go on meanwhile.
        once = [str(opscope), "run", model, "--json", f"--threads={threads}"]
        ours = measure(once, [str(opscope.with_name("requests_bench")), model], 3)
        job = {"inputs": {}, "threads": threads}
        # PyTorch does not load a program without the class of its result.
        imports = [] if name in PLAIN else ["transformers.modeling_outputs"]
        script = peer_command(**job, peer="PyTorch", model=model, imports=imports, warm=False)
        theirs = min((launch(script) for _ in range(2)), key=lambda process: process.milliseconds)
    eager = launch(peer_command(**job, peer="eager PyTorch", model=name, warm=True)).printed
    return [
        (ours.start_ms, theirs.milliseconds),
        (ours.start_ms, theirs.printed["loaded_ms"]),
        (ours.warm["total_ms"], eager["total_ms"]),
    ]


def main() -> None:
    arguments = parse_arguments(__doc__)
    rows = {name: figures_for(arguments.opscope.resolve(), name, arguments.threads) for name in MODELS}
    table = [[name, *(f"{ours:.0f} / {theirs:.0f}" for ours, theirs in row)] for name, row in rows.items()]
    columns = zip(*rows.values(), strict=True)
    table.append(["Ratio", *(summary([ours / theirs for ours, theirs in column]) for column in columns)])
    print(f"Each cell is opscope / PyTorch, with {arguments.threads} threads.\n")
    print_table(["Model", "From process start, ms", "Without Python's imports, ms", "Again, ms"], table)


if __name__ == "__main__":
    main()
