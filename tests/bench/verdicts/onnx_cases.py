"""Converts the ONNX models with ONNX Runtime's tools, plants faults, and runs them in it."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from cases import Case, relative_error
from huggingface_hub import hf_hub_download
from onnx_faults import layer_of, plant, rename
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import float16, optimizer
from sources import SOURCES, Feeds

BOUNDS = {"copy": 0.001, "optimized": 0.001, "fused": 0.001, "float16": 0.02}


def session(model: Path | bytes, saved_as: Path | None = None) -> Any:
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.log_severity_level = 4
    options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if saved_as else levels.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(saved_as or "")
    return onnxruntime.InferenceSession(model, options)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, samples: list[Feeds]) -> None:
        self.samples = iter(samples)

    def get_next(self) -> Feeds | None:
        return next(self.samples, None)


def convert(source: Path, how: str, samples: list[Feeds], target: Path) -> Any:
    model = onnx.load(source)
    del model.graph.value_info[:]
    if how == "copy":
        return model
    if how == "float16":
        return float16.convert_float_to_float16(model, keep_io_types=True)
    if how == "fused":
        return optimizer.optimize_model(model, opt_level=0).model
    if how == "4-bit":
        quantizer = MatMulNBitsQuantizer(model, block_size=32)
        quantizer.process()
        return quantizer.model.model
    if how == "optimized":
        session(model.SerializeToString(), target)
    elif how == "published-int8":
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), target)
    elif how == "dynamic":
        quantization.quantize_dynamic(model, target, op_types_to_quantize=["MatMul"], per_channel=True)
    else:
        has_convolutions = any(node.op_type == "Conv" for node in model.graph.node)
        quantization.quantize_static(
            model,
            target,
            Calibration(samples),
            per_channel=how != "qdq-per-tensor" and has_convolutions,
            quant_format=quantization.QuantFormat.QOperator
            if how == "qoperator"
            else quantization.QuantFormat.QDQ,
            op_types_to_quantize=None if has_convolutions else ["MatMul"],
        )
    return onnx.load(target)


def write_dump(source: Path, feeds: Feeds, path: Path) -> None:
    model = onnx.load(source)
    outputs = {output.name for output in model.graph.output}
    inner = [name for node in model.graph.node for name in node.output if name and name not in outputs]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    names = [output.name for output in model.graph.output]
    np.savez(
        path, **feeds, **dict(zip(names, session(model.SerializeToString()).run(names, feeds), strict=True))
    )


def make_cases(name: str, folder: Path, faults: int, seed: int) -> Iterator[Case]:
    write_source, conversions = SOURCES[name]
    source, inputs = folder / "source.onnx", folder / "inputs.npz"
    samples = write_source(source)
    np.savez(inputs, **samples[0])
    expected = session(source).run(None, samples[0])
    write_dump(source, samples[0], folder / "dump.npz")
    yield Case(f"{name} dump", [str(source), str(source), f"--dump-b={folder / 'dump.npz'}"], 0.001, 0)
    for how in conversions:
        chance = random.Random(f"{name} {how} {seed}")
        # The files of one conversion share their weights, but for those that a fault changes.
        path = folder / f"{how}.onnx"
        model = convert(source, how, samples, path)
        onnx.save(model, path, save_as_external_data=True, location=f"{how}.data")
        faithful = session(path).run(None, samples[0])
        for number in range(-2, faults):
            model = onnx.load(path, load_external_data=False)
            fault, planted = plant(model, folder, chance) if number >= 0 else ("", None)
            renamed = number % 2 == 1
            if renamed:
                rename(model)
            copy = folder / f"{how}-{number + 2}.onnx"
            onnx.save(model, copy)
            try:
                outputs = session(copy).run(None, samples[0])
            except Exception:  # The fault broke a shape, which any runtime reports by itself.
                continue
            yield Case(
                f"{name} {how}{' renamed' * renamed} {fault}".strip(),
                [str(source), str(copy), f"--input={inputs}"],
                BOUNDS.get(how, 0.1),
                relative_error(expected, outputs),
                relative_error(faithful, outputs),
                relative_error(expected, faithful),
                "b",
                layer_of(model, planted) if planted else [],
            )
