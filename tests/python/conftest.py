import subprocess
import sys
from pathlib import Path

import pytest
from encoding import Onnx

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    subprocess.run([sys.executable, "-B", ROOT / "docs/examples/make.py", folder], check=True)
    return folder


@pytest.fixture
def chain(tmp_path):
    """y = -sqrt(x + z)"""
    graph = Onnx()
    total = graph.node("sum", "Add", graph.input("x", [4]), graph.input("z", [4]))
    path = tmp_path / "chain.onnx"
    path.write_bytes(graph.finish(graph.node("y", "Neg", graph.node("root", "Sqrt", total)), [4]))
    return path


@pytest.fixture
def corpus():
    folder = ROOT.parent / "shared/corpus"
    if not folder.is_dir():
        pytest.skip("the corpus is absent")
    return folder


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a module in place of a package, for the Python that opscope starts."""

    def install(name, text):
        (tmp_path / "modules").mkdir(exist_ok=True)
        (tmp_path / "modules" / f"{name}.py").write_text(text)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "modules"))

    return install
