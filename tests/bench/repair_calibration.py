"""Hands samples to ONNX Runtime's quantizer."""

from typing import Any

from onnxruntime.quantization import CalibrationDataReader


class Calibration(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: list[dict[str, Any]]) -> None:
        self.samples = iter(samples)

    def get_next(self) -> dict[str, Any] | None:
        return next(self.samples, None)
