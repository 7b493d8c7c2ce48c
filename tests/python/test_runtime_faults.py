"""What opscope makes of a runtime that is wrong, crashes or hangs. A small module stands in for it."""

import numpy as np
import opscope
import pytest

INPUTS = {"x": np.float32([0, 3, 8, 15]), "z": np.ones(4, np.float32)}
RUNTIME = """
import os, time, numpy
__version__ = "0.1"
def get_available_providers(): return ["CUDAExecutionProvider", "CPUExecutionProvider"]
class SessionOptions:
    def add_session_config_entry(self, key, value): pass
class InferenceSession:
    def __init__(self, model, options, providers): pass
    def disable_fallback(self): pass
    def get_providers(self): return ["CPUExecutionProvider"]
    def run(self, names, inputs):
        is_exposed = len(names) > 1
        total = inputs["x"] + inputs["z"]
        root = numpy.sqrt(total)
        %s
        return [{"sum": total, "root": root, "y": -root}[name] for name in names]
"""


@pytest.fixture
def compare(chain, stand_in, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))

    def with_fault(fault, **options):
        stand_in("onnxruntime", RUNTIME % fault)
        return opscope.diff(chain, inputs=INPUTS, runtime_b="onnxruntime", **options)

    yield with_fault
    assert not list((tmp_path / "temporary").iterdir())


def test_a_wrong_kernel_is_named(compare):
    assert compare("pass").verdict == "same"
    assert compare("root = total / 2").first_divergence.b == "root"


def test_a_fault_that_hides_while_tensors_are_exposed_is_no_all_clear(compare):
    report = compare("root = root if is_exposed else root * 2")
    assert not report.agrees
    assert "fusion" in report.first_divergence.causes[0]
    assert any("changes the outputs" in note for note in report.notes)


def test_the_outputs_are_compared_if_exposing_crashes(compare):
    report = compare("root = os.abort() if is_exposed else root * 2")
    assert not report.agrees
    assert any("only the outputs" in note for note in report.notes)


@pytest.mark.parametrize(
    ("fault", "options", "message"),
    [
        ("print('bad kernel', flush=True); os.abort()", {}, "crashed .Aborted.; it last said: bad kernel"),
        ("os._exit(0)", {}, "no answer"),
        ("time.sleep(600)", {"timeout": 1}, "not answered in 1 s"),
        ("raise ValueError('no such op')", {}, "ONNX Runtime: no such op"),
        ("pass", {"provider": "cuda"}, "did not start"),
        ("pass", {"provider": "abacus"}, "no provider abacus"),
        ("pass", {"python": "/absent/python"}, "cannot start"),
        ("pass", {"zero": {"sum": ""}}, "cannot be fed or altered"),
    ],
)
def test_a_failure_has_its_cause(compare, fault, options, message):
    with pytest.raises(opscope.Error, match=message):
        compare(fault, **options)


def test_run_gives_the_runtimes_numbers(chain, stand_in):
    stand_in("onnxruntime", RUNTIME % "root = total * 2")
    with pytest.warns(opscope.Note, match="ONNX Runtime 0.1"):
        assert opscope.open(chain).run(INPUTS, "root", runtime="onnxruntime")["root"].tolist() == [
            2,
            8,
            18,
            32,
        ]


def test_a_missing_package_or_another_formats_runtime_is_named(chain, stand_in):
    stand_in("onnxruntime", "raise ModuleNotFoundError(name='onnxruntime')")
    with pytest.raises(opscope.Error, match="lacks onnxruntime: pip install"):
        opscope.open(chain).run(runtime="onnxruntime")
    with pytest.raises(opscope.Error, match="onnxruntime does"):
        opscope.open(chain).run(runtime="litert")


def test_nothing_starts_python_unless_asked(chain, monkeypatch):
    monkeypatch.setenv("OPSCOPE_PYTHON", "/absent/python")
    assert opscope.diff(chain, chain, INPUTS).agrees
