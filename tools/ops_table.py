"""Writes docs/ops.md, the table of which ops run in which format, from `opscope ops --json`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[1] / "docs/ops.md"
FORMATS = {
    "tensorflow": "TensorFlow",
    "mslite": "MindSpore Lite",
    "mindir": "MindIR",
    "onnx": "ONNX",
    "pt2": "PyTorch",
    "tflite": "TFLite",
    "samediff": "SameDiff",
    "keras": "Keras",
}
INTRODUCTION = """\
# Ops that run

Each cell has an op's name in that format if opscope runs it there. A name that is ~~struck out~~ opens and
draws, but does not run. Names that differ only in case and underscores share a row; their ops need not
compute the same. Ops that run in no format are left out. An op that runs may still refuse some attributes
or types, and then says so.

`opscope ops NAME` shows an op's arguments, or why it does not run. `tools/ops_table.py` writes this page.
"""


def listed_ops(program: str) -> list[dict[str, Any]]:
    # An empty configuration folder keeps the user's own metadata out.
    with tempfile.TemporaryDirectory() as empty:
        output = subprocess.check_output(
            [program, "ops", "--json"], env=os.environ | {"XDG_CONFIG_HOME": empty}
        )
    return json.loads(output)["ops"]


def table_row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def page(ops: list[dict[str, Any]]) -> str:
    runs = {(op["format"], op["domain"], op["name"]): op["runs"] for op in ops}
    rows: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    running = set()
    for (format_id, domain, name), can_run in sorted(runs.items()):
        key = name.lower().replace("_", "")
        label = f"`{name}`" + (f" ({domain})" if domain else "")
        rows[key][format_id].append(label if can_run else f"~~{label}~~")
        if can_run:
            running.add(key)
    results = [[can_run for op, can_run in runs.items() if op[0] == format_id] for format_id in FORMATS]
    lines = [INTRODUCTION, table_row(list(FORMATS.values())), table_row(["---"] * len(FORMATS))]
    lines.append(table_row([f"**{sum(column)} of {len(column)} run**" for column in results]))
    lines += [
        table_row([", ".join(rows[key][format_id]) for format_id in FORMATS]) for key in sorted(running)
    ]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built opscope")
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    arguments = parser.parse_args()
    text = page(listed_ops(arguments.program))
    if not arguments.check:
        PAGE.write_text(text)
    elif not PAGE.exists() or PAGE.read_text() != text:
        print(f"docs/ops.md is out of date; run tools/ops_table.py {arguments.program}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
