"""Plant faults in real conversions of pretrained models, and count how many of them `opscope diff` names.

The models that it makes are kept in the work folder, so a second run only judges them again.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from cases import Case

ONNX_MODELS = [
    "resnet18",
    "resnet50",
    "minilm",
    "distilbert",
    "distilgpt2",
    "t5-encoder",
    "dinov2",
    "whisper-encoder",
    "smollm2",
]
GRAPHS = ["mobilenet-v1-keras-frozen", "face-mask-ssd-frozen"]
# Runtimes round in ways of their own, so an error this near the bound may fall on either side of it.
MARGIN = 1.2


def cases_of(name: str, arguments: argparse.Namespace) -> list[Case]:
    folder = arguments.work.resolve() / f"{name}-{arguments.seed}-{arguments.faults}"
    listing = folder / "cases.json"
    if not listing.exists():
        for stale in folder.glob("*"):
            stale.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        # The frameworks take long to load, and a second run needs none.
        if name in GRAPHS:
            import tflite_cases

            made = tflite_cases.make_cases(
                arguments.shared.resolve() / "corpus/tf" / name, folder, arguments.faults, arguments.seed
            )
        else:
            import onnx_cases

            made = onnx_cases.make_cases(name, folder, arguments.faults, arguments.seed)
        listing.write_text(json.dumps([asdict(case) for case in made], indent=1), encoding="utf-8")
    return [Case(**case) for case in json.loads(listing.read_text(encoding="utf-8"))]


def outcome(case: Case, verdict: str, named: str | None) -> str:
    """In capitals where it is a failure."""
    if verdict == "error":
        return "NO VERDICT"
    if named is None and case.error > case.bound * MARGIN:
        return "PASSED, with outputs past the bound"
    if not case.culprits:
        if named is not None and case.error < case.bound / MARGIN:
            return "FALSE ALARM"
        return f"faithful: {verdict}"
    if case.error <= case.bound or case.moved <= case.faithful_error:
        return f"faint fault: {'named' if named in case.culprits else 'not named' if named else 'passed'}"
    return "fault: named" if named in case.culprits else "FAULT NOT NAMED"


def judge(opscope: Path, case: Case) -> str:
    done = subprocess.run([opscope, "diff", *case.arguments, "--json"], capture_output=True, text=True)
    report = json.loads(done.stdout) if done.returncode in (0, 1) else {"verdict": "error"}
    found = report.get("first_divergence")
    result = outcome(case, report["verdict"], found and (found[case.side] or ""))
    figures = f"error {case.error:.2g}, moved {case.moved:.2g}"
    print(f"{result}: {case.name} ({figures}): {report['verdict']}", file=sys.stderr)
    if not result.islower() or "not" in result or result == "faithful: diverges":
        print(f"  {' '.join(case.arguments)}\n  {case.culprits[:5]} {found or done.stderr}", file=sys.stderr)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opscope", type=Path)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/")
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", nargs="+", default=ONNX_MODELS + GRAPHS, choices=ONNX_MODELS + GRAPHS)
    parser.add_argument("--faults", type=int, default=8, help="for each conversion")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cases = [case for name in arguments.models for case in cases_of(name, arguments)]
    counts = Counter(judge(arguments.opscope, case) for case in cases)
    print("| Outcome | Pairs |\n| --- | --- |")
    for result, count in sorted(counts.items()):
        print(f"| {result} | {count} |")


if __name__ == "__main__":
    main()
