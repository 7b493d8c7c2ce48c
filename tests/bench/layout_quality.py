"""Measures a drawing: opscope's JSON export, or plain dot's layout of the same boxes and edges."""

import math
import resource
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

Point = tuple[float, float]
Rect = tuple[float, float, float, float]  # Left, top, right, bottom.
CELL = 100


@dataclass
class Line:
    ends: set[int]
    points: list[Point]


@dataclass
class Drawing:
    boxes: list[Rect]
    lines: list[Line]
    labels: list[Rect]

    def length(self) -> float:
        return sum(math.dist(a, b) for line in self.lines for a, b in pairwise(line.points))

    def area(self) -> float:
        corners = [corner for box in self.boxes for corner in (box[:2], box[2:])]
        xs, ys = zip(*corners, *(point for line in self.lines for point in line.points), strict=True)
        return float((max(xs) - min(xs)) * (max(ys) - min(ys)))

    def segments(self) -> dict[tuple[int, int], list[tuple[int, Point, Point]]]:
        grid = defaultdict(list)
        for index, line in enumerate(self.lines):
            for a, b in pairwise(line.points):
                for cell in cells((min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1]))):
                    grid[cell].append((index, a, b))
        return grid

    def crossings(self) -> int:
        """Pairs of edges that cross and have no box in common."""
        pairs = set()
        for nearby in self.segments().values():
            for (i, a, b), (k, c, d) in combinations(nearby, 2):
                if self.lines[i].ends.isdisjoint(self.lines[k].ends) and cross(a, b, c, d):
                    pairs.add((i, k))
        return len(pairs)

    def collisions(self) -> int:
        """Edges that run through a box, and labels that cover one."""
        segments, labels, found = self.segments(), defaultdict(list), set()
        for label in self.labels:
            for cell in cells(label):
                labels[cell].append(label)
        for box in self.boxes:
            left, top, right, bottom = box[0] + 1, box[1] + 1, box[2] - 1, box[3] - 1
            sides = list(pairwise([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]))
            for cell in cells(box):
                found |= {(i, box) for i, a, b in segments[cell] if any(cross(a, b, *side) for side in sides)}
                found |= {
                    (-1, r)
                    for r in labels[cell]
                    if r[0] < right and left < r[2] and r[1] < bottom and top < r[3]
                }
        return len(found)


def cells(rect: Rect) -> Iterator[tuple[int, int]]:
    left, top, right, bottom = (int(side // CELL) for side in rect)
    return ((x, y) for x in range(left, right + 1) for y in range(top, bottom + 1))


def cross(a: Point, b: Point, c: Point, d: Point) -> bool:
    def is_left(p: Point, q: Point, r: Point) -> bool:
        return (q[0] - p[0]) * (r[1] - p[1]) > (q[1] - p[1]) * (r[0] - p[0])

    return is_left(a, b, c) != is_left(a, b, d) and is_left(c, d, a) != is_left(c, d, b)


def rect_of(entry: dict[str, float]) -> Rect:
    return entry["x"], entry["y"], entry["x"] + entry["width"], entry["y"] + entry["height"]


def exported(diagram: dict[str, Any]) -> Drawing:
    edges = diagram["edges"]
    return Drawing(
        [rect_of(box) for box in diagram["boxes"] + diagram["stubs"]],
        [Line({edge["from"], edge["to"]}, [(x, y) for x, y in edge["points"]]) for edge in edges],
        [rect_of(edge["label"]) for edge in edges if "label" in edge],
    )


def flattened(controls: list[Point], steps: int = 6) -> list[Point]:
    points = controls[:1]
    for start in range(0, len(controls) - 3, 3):
        for step in range(1, steps + 1):
            t = step / steps
            weights = [(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3]
            x, y = (sum(w * controls[start + i][axis] for i, w in enumerate(weights)) for axis in (0, 1))
            points.append((x, y))
    return points


def plain_dot(diagram: dict[str, Any], seconds: int) -> Drawing | None:
    """With dot's default spacing, which is opscope's too, and no labels or arrowheads.

    None if it fails, or needs more than so many seconds of processor time.
    """
    source = ['digraph { node [shape=box, fixedsize=true, label=""]; edge [arrowhead=none];']
    source += [
        f"{i} [width={b['width'] / 72}, height={b['height'] / 72}];" for i, b in enumerate(diagram["boxes"])
    ]
    source += [f"{edge['from']} -> {edge['to']};" for edge in diagram["edges"]]
    try:
        done = subprocess.run(
            ["dot", "-Tplain"],
            input="\n".join([*source, "}"]),
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
            check=True,
        )
    except subprocess.SubprocessError:
        return None
    drawing = Drawing([], [], [])
    for kind, *words in map(str.split, done.stdout.splitlines()):
        if kind == "node":
            x, y, width, height = (72 * float(word) for word in words[1:5])
            drawing.boxes.append((x - width / 2, y - height / 2, x + width / 2, y + height / 2))
        elif kind == "edge":
            numbers = [72 * float(word) for word in words[3 : 3 + 2 * int(words[2])]]
            controls = list(zip(numbers[::2], numbers[1::2], strict=True))
            drawing.lines.append(Line({int(words[0]), int(words[1])}, flattened(controls)))
    return drawing
