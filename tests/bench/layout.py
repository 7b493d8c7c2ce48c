"""Measure the speed and quality of the layout beside Netron and plain dot, and print Markdown."""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import layout_graphs
import layout_quality

COMPARED = ["transformer12", "densenet201", "nasnetlarge", "efficientnetb7"]
CONVOLUTIONAL = ["resnet50", "inceptionv3", "densenet201", "nasnetlarge", "efficientnetb7"]
PEER_SECONDS = 50


@dataclass
class Cost:
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, opscope: Path, graphs: Path, scratch: Path) -> None:
        self.opscope, self.graphs, self.scratch = opscope, graphs, scratch

    def export(self, model: Path, *options: str, runs: int = 7, output: str = "out.svg") -> Cost:
        """The median of whole runs, from the start of the process to its end."""
        command = [str(self.opscope), "export", str(model), "-o", str(self.scratch / output), *options]
        costs = []
        for _ in range(runs):
            start = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
            if status != 0:
                sys.exit(f"{' '.join(command)} failed")
            costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss / 1024))
        return Cost(median(cost.seconds for cost in costs), median(cost.megabytes for cost in costs))

    def expanded(self, name: str) -> Cost:
        return self.export(self.graphs / f"{name}.pb", "--expand", "all")

    def diagram(self, name: str) -> Path:
        self.export(self.graphs / f"{name}.pb", "--expand", "all", runs=1, output=f"{name}.json")
        return self.scratch / f"{name}.json"

    def netron_seconds(self, name: str) -> float:
        package = importlib.util.find_spec("netron")
        if package is None or package.origin is None:
            sys.exit("the netron package is not installed")
        # Node takes a file as a module only by this extension.
        dagre = shutil.copy(Path(package.origin).parent / "dagre.js", self.scratch / "dagre.mjs")
        script = Path(__file__).with_name("layout_netron.mjs")
        return float(subprocess.check_output(["node", script, dagre, self.diagram(name)]))


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    for row in [titles, ["---"] * len(titles), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def ratio_rows(measure: str, large: Cost, small: Cost) -> list[list[str]]:
    times = f"{large.seconds / small.seconds:.2f} ({large.seconds:.3f} s, {small.seconds:.3f} s)"
    memory = f"{large.megabytes / small.megabytes:.2f} ({large.megabytes:.0f} MB, {small.megabytes:.0f} MB)"
    return [
        [f"{measure}, time", times],
        [f"{measure}, memory", memory],
    ]


def print_speed(bench: Bench) -> None:
    ours = {
        name: bench.expanded(name).seconds for name in [*COMPARED, "transformer96", "transformer12_training"]
    }
    netron = {name: bench.netron_seconds(name) for name in COMPARED}
    rows = [[n, f"{ours[n]:.3f}", f"{netron[n]:.2f}", f"{netron[n] / ours[n]:.1f}"] for n in COMPARED]
    print_table(["Graph", "Whole export, s", "Netron's layout alone, s", "Times faster"], rows)

    speedups = [netron[name] / ours[name] for name in COMPARED]
    summary = f"{geometric_mean(speedups):.1f} ({min(speedups):.1f} to {max(speedups):.1f})"
    rows = [["Times faster than Netron's layout", summary]]
    for name in ["transformer96", "transformer12_training"]:
        result = f"{ours[name] / ours['transformer12']:.1f} ({ours[name]:.3f} s)"
        rows.append([f"{name} against transformer12", result])
    model, sized, weighted = bench.scratch / "generated.pb", [], []
    for nodes in (200_000, 20_000):
        layout_graphs.write_residual(model, nodes)
        sized.append(bench.export(model, "--expand", "all", runs=3))
    for weight_bytes in (2e9, 2e6):
        layout_graphs.write_dense(model, weight_bytes)
        weighted.append(bench.export(model))
    rows += ratio_rows("200,000 nodes against 20,000", sized[0], sized[1])
    rows += ratio_rows("2 GB of weights against 2 MB", weighted[0], weighted[1])
    print_table(["Measure", "Ratio"], rows)


def print_quality(bench: Bench) -> None:
    rows = []
    for name in [*CONVOLUTIONAL, "transformer12"]:
        diagram = json.loads(bench.diagram(name).read_text(encoding="utf-8"))
        ours, dot = layout_quality.exported(diagram), layout_quality.plain_dot(diagram, PEER_SECONDS)
        stubbed = sum(edge["stub"] for edge in diagram["edges"]) / len(diagram["edges"])
        row = [name, str(len(diagram["boxes"])), f"{stubbed:.1%}", str(ours.collisions())]
        if dot is None:
            row += [f"{ours.crossings()} / no result in {PEER_SECONDS} s", "", ""]
        else:
            row += [
                f"{ours.crossings()} / {dot.crossings()}",
                f"{ours.length() / dot.length():.2f}",
                f"{ours.area() / dot.area():.2f}",
            ]
        rows.append(row)
    titles = ["Graph", "Boxes", "Edges stubbed", "Edges or labels on a box", "Crossings, opscope / dot"]
    print_table([*titles, "Edge length against dot", "Area against dot"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opscope", type=Path)
    parser.add_argument("shared", type=Path, help="the folder that holds graphs/")
    parser.add_argument("--only", choices=["speed", "quality"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.opscope.resolve(), arguments.shared / "graphs", Path(scratch))
        # Speed goes first, while this process is small: a child's peak memory starts at its parent's.
        if arguments.only != "quality":
            print_speed(bench)
        if arguments.only != "speed":
            print_quality(bench)


if __name__ == "__main__":
    main()
