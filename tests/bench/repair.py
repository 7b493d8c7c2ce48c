"""Measures `fix` and `diff --rank` on pretrained models, judged by ONNX's tools on unseen samples."""

import json
import logging
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator
from onnxruntime.quantization import QuantFormat, qdq_loss_debug, quantize_static
from repair_calibration import Calibration

OPSCOPE, CACHE = sys.argv[1], Path(sys.argv[2])
Samples = list[dict[str, Any]]


def opscope(*arguments: Any) -> Any:
    done = subprocess.run(
        [OPSCOPE, *map(str, arguments), "--json"], capture_output=True, text=True, check=False
    )
    if done.returncode > 1:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def samples_in(folder: Path) -> Samples:
    return [dict(np.load(path)) for path in sorted(folder.iterdir())]


def outputs_of(model: Any, samples: Samples) -> Any:
    options = onnxruntime.SessionOptions()
    # With its fusions, the integer kernels of some processors saturate.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    return np.concatenate([session.run(None, sample)[0].ravel() for sample in samples])


def error_of(values: Any, exact: Any) -> float:
    return float(np.linalg.norm(values - exact) / np.linalg.norm(exact))


def half_precision(folder: Path) -> None:
    """ONNX's reference evaluator rounds each result to float16, which ONNX Runtime's CPU does not."""
    fix = opscope(
        "fix", folder / "float.onnx", "--fp16", "--input", folder / "seen", "-o", folder / "half.onnx"
    )
    onnx.checker.check_model(folder / "half.onnx", full_check=True)
    unseen = samples_in(folder / "unseen")
    outputs_of(folder / "half.onnx", unseen)
    evaluator = ReferenceEvaluator(str(folder / "half.onnx"))
    halves = np.concatenate([evaluator.run(None, sample)[0].ravel() for sample in unseen])
    decibels = -20 * np.log10(error_of(halves, outputs_of(folder / "float.onnx", unseen)))
    print(
        f"{folder.name}: {decibels:.1f} dB, {fix['narrow_weights']:.1%} in float16, "
        f"{len(fix['kept'])} nodes kept"
    )


def restored(folder: Path, quantized: str) -> None:
    models, unseen = (folder / "float.onnx", folder / quantized), samples_in(folder / "unseen")
    exact = outputs_of(models[0], unseen)
    before = error_of(outputs_of(models[1], unseen), exact)
    fix = opscope(
        "fix", *models, "--input", folder / "seen", "--max-error", before * 0.7, "-o", folder / "fixed.onnx"
    )
    after = error_of(outputs_of(folder / "fixed.onnx", unseen), exact)
    growth = fix["bytes"] / fix["bytes_before"]
    print(
        f"{folder.name}, fix: error {before:.3f} to {after:.3f}, "
        f"{len(fix['kept'])} nodes restored, {growth:.2f} times the size"
    )


def requantized(folder: Path, excluded: list[str]) -> Any:
    """By ONNX Runtime's own quantizer, so that no order owes anything to `fix`."""
    if (folder / "qdq.onnx").exists():
        calibration = Calibration(samples_in(folder / "seen"))
        quantize_static(
            folder / "float.onnx",
            folder / "trial.onnx",
            calibration,
            QuantFormat.QDQ,
            nodes_to_exclude=excluded,
        )
        return folder / "trial.onnx"
    model = onnx.load(folder / "nbits.onnx")
    source = onnx.load(folder / "float.onnx").graph
    by_result = {node.output[0]: node for node in source.node if node.name in excluded}
    weights = {name for node in by_result.values() for name in node.input} - {
        tensor.name for tensor in model.graph.initializer
    }
    for node in model.graph.node:
        if node.op_type == "MatMulNBits" and node.output[0] in by_result:
            node.CopyFrom(by_result[node.output[0]])
    model.graph.initializer.extend(tensor for tensor in source.initializer if tensor.name in weights)
    return model.SerializeToString()


def peer_orders(folder: Path, names: list[str]) -> dict[str, list[str]]:
    """qdq_loss_debug knows only QDQ models."""
    if not (folder / "qdq.onnx").exists():
        return {}
    nodes = [node for node in onnx.load(folder / "float.onnx").graph.node if node.name in names]
    weights = qdq_loss_debug.compute_weight_error(
        qdq_loss_debug.create_weight_matching(str(folder / "float.onnx"), str(folder / "qdq.onnx"))
    )
    seen = []
    for name in ("qdq", "float"):
        qdq_loss_debug.modify_model_output_intermediate_tensors(
            folder / f"{name}.onnx", folder / "trial.onnx"
        )
        seen.append(
            qdq_loss_debug.collect_activations(
                str(folder / "trial.onnx"), Calibration(samples_in(folder / "seen")[:4])
            )
        )
    activations = qdq_loss_debug.compute_activation_error(qdq_loss_debug.create_activation_matching(*seen))
    readers = {
        node.input[0]: node.output[0]
        for node in onnx.load(folder / "float.onnx").graph.node
        if node.op_type == "Relu"
    }
    orders = {"weight error": sorted(nodes, key=lambda node: weights.get(node.input[1], np.inf))}
    for key in ("qdq_err", "xmodel_err"):
        figures = {
            node.name: activations.get(readers.get(node.output[0], node.output[0]), {}).get(key, np.inf)
            for node in nodes
        }
        orders[key] = sorted(nodes, key=lambda node: figures[node.name])
    return {title: [node.name for node in order] for title, order in orders.items()}


def ranked(folder: Path, quantized: str) -> None:
    models, unseen = (folder / "float.onnx", folder / quantized), samples_in(folder / "unseen")
    started = time.perf_counter()
    ranking = opscope("diff", *models, "--rank", "--input", folder / "seen")["ranking"]
    ranking_time = (time.perf_counter() - started) / len(ranking)
    started = time.perf_counter()
    opscope("run", models[0], "--input", folder / "seen")
    print(
        f"{folder.name}, --rank: {ranking_time / (time.perf_counter() - started):.2f} plain runs "
        f"for each of {len(ranking)} layers and each sample"
    )
    layers = [layer for layer in ranking if layer["weights"] > 1000]
    sizes = {layer["a"]: layer["weights"] for layer in layers}
    orders = {
        "opscope": list(sizes),
        "own error": [layer["a"] for layer in sorted(layers, key=lambda layer: -layer["own_error"])],
        **{f"chance {seed}": list(np.random.default_rng(seed).permutation(list(sizes))) for seed in range(3)},
        **peer_orders(folder, list(sizes)),
    }
    exact = outputs_of(models[0], unseen)
    for title, order in orders.items():
        errors = []
        for share in (0.02, 0.05, 0.1, 0.25):  # Of the weights. A layer that does not fit is passed over.
            room, taken = share * sum(sizes.values()), []
            for name in order:
                if sizes[name] <= room:
                    room -= sizes[name]
                    taken.append(str(name))
            errors.append(
                f"{error_of(outputs_of(requantized(folder, taken), unseen), exact):.3f} at {share:.0%}"
            )
        print(f"  {title}: {', '.join(errors)}")


def main() -> None:
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)
    if not (CACHE / "smollm2" / "nbits.onnx").exists():
        subprocess.run([sys.executable, Path(__file__).with_name("repair_models.py"), CACHE], check=True)
    jobs: list[tuple[Any, ...]] = [
        (half_precision, "t5-small"),
        (half_precision, "flan-t5-small"),
        (restored, "t5-small", "dynamic.onnx"),
        (restored, "resnet18", "qdq.onnx"),
        (restored, "smollm2", "nbits.onnx"),
        (ranked, "resnet18", "qdq.onnx"),
        (ranked, "smollm2", "nbits.onnx"),
    ]
    for number, (job, name, *rest) in enumerate(jobs):
        if len(sys.argv) == 3 or str(number) in sys.argv[3:]:
            job(CACHE / name, *rest)


if __name__ == "__main__":
    main()
