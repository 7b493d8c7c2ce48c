import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opscope
import pytest
from encoding import Array, Onnx

X, Z = np.float32([0, 3, 8, 15]), np.ones(4, np.float32)


def test_a_model_lists_its_parts_and_draws_itself(chain):
    model = opscope.open(chain)
    assert model.inputs == [opscope.Port("x", "float32", [4]), opscope.Port("z", "float32", [4])]
    assert [port.name for port in model.outputs] == ["y"]
    assert model.nodes[0] == opscope.Node("sum", "Add", ["x", "z"], ["sum"], None)
    assert "Sqrt" in model._repr_svg_()


@pytest.mark.parametrize("inputs", [{"x": X, "z": Z}, (X, Z), {"x": X.astype(">f8"), "z": [1, 1, 1, 1]}])
@pytest.mark.filterwarnings("ignore::opscope.Note")
def test_inputs_go_by_name_or_position(chain, inputs):
    results = opscope.open(chain).run(inputs, nodes=["root", "y"])
    assert {name: array.tolist() for name, array in results.items()} == {
        "root": [1, 2, 3, 4],
        "y": [-1, -2, -3, -4],
    }


def test_each_run_has_its_own_inputs_in_any_thread(chain):
    with opscope.open(chain) as model, ThreadPoolExecutor(4) as pool:
        roots = pool.map(lambda n: model.run({"sum": Z * n * n})["y"][0], range(20))
        assert list(roots) == [-n for n in range(20)]


def test_a_generated_input_is_a_warning(chain):
    with pytest.warns(opscope.Note, match="'z'"):
        opscope.open(chain).run({"x": X})


def test_an_error_names_the_node_and_leaves_the_model_usable(tmp_path):
    graph = Onnx()
    negated = graph.node("negated", "Neg", graph.input("x", [4]))
    product = graph.node("product", "MatMul", negated, graph.constant("w", Array([3, 1], [1, 2, 3])))
    (tmp_path / "m.onnx").write_bytes(graph.finish(product, [1]))
    model = opscope.open(tmp_path / "m.onnx")
    with pytest.raises(opscope.Error, match="MatMul") as failure:
        model.run(X)
    assert pickle.loads(pickle.dumps(failure.value)).node == "product"
    assert model.run(X, "negated")["negated"].tolist() == (-X).tolist()


def test_a_missing_or_changed_file_is_refused(chain):
    with pytest.raises(opscope.Error, match="absent.onnx"):
        opscope.open(chain.with_name("absent.onnx"))
    model = opscope.open(chain)
    chain.write_bytes(chain.read_bytes().replace(b"Neg", b"Abs") + b"\x08\x08")
    for use in (lambda: model.run((X, Z)), lambda: opscope.find_nan(model)):
        with pytest.raises(opscope.Error, match="has changed"):
            use()


def test_a_model_outlives_its_process_and_a_change_of_folder(chain, monkeypatch):
    monkeypatch.chdir(chain.parent)
    model = opscope.open(chain.rename(os.fsdecode(b"-\xff =.onnx")))
    monkeypatch.chdir("/")
    model._program._process.send_signal(signal.SIGKILL)
    model._program._process.wait()
    assert model.run((X, Z), fill={})["y"][3] == -4


def test_an_image_is_an_input(examples, tmp_path):
    (tmp_path / "grey.ppm").write_bytes(b"P6 8 8 255\n" + bytes([51]) * 192)
    model = opscope.open(examples / "float.onnx")
    with pytest.warns(opscope.Note):
        assert np.allclose(model.run(tmp_path / "grey.ppm", "image", image_scale="1/255")["image"], 0.2)


def test_nan_is_found(chain):
    assert opscope.find_nan(chain, (X, Z)).culprit is None
    report = opscope.find_nan(opscope.open(chain), {"x": -X, "z": Z})
    assert (report.culprit, report.affected_outputs) == ("root", ["y"])
    assert str(report).startswith("Culprit: node 'root'")
    assert opscope.find_nan(chain, (X * 4000, Z * 60000), fp16=True).culprit == "sum"


def test_diff_and_assert_agree(examples):
    image = np.load(examples / "image-nhwc.npy")
    report = opscope.diff(examples / "source.pb", examples / "converted.onnx", image)
    assert (report.verdict, report.first_divergence.b, report.outputs[0].agrees) == (
        "diverges",
        "reduce/conv",
        False,
    )
    with pytest.raises(AssertionError, match="reduce/conv"):
        opscope.assert_agree(examples / "source.pb", examples / "converted.onnx", image)
    assert (
        opscope.assert_agree(examples / "source.pb", examples / "converted-fixed.onnx", image).verdict
        == "same"
    )
    narrow = examples / "float.onnx", examples / "int8.onnx", examples / "image-nchw.npy"
    with pytest.raises(AssertionError, match="Degraded"):
        opscope.assert_agree(*narrow)
    assert opscope.assert_agree(*narrow, max_error=0.5).verdict == "close"


def test_names_stay_text_in_a_notebook(tmp_path):
    graph = Onnx()
    (tmp_path / "m.onnx").write_bytes(graph.finish(graph.node("<script>", "Log", graph.input("x", [4])), [4]))
    page = opscope.find_nan(tmp_path / "m.onnx", -Z)._repr_html_() + opscope.open(tmp_path / "m.onnx").svg()
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_the_window_gets_the_inputs_or_says_why_not(chain, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(chain.parent))
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    with pytest.raises(opscope.Error, match="'w'"):
        opscope.show(chain, {"w": X})
    window = opscope.show(chain, {"x": X})
    try:
        assert window.poll() is None
        assert np.load(window.args[2].removeprefix("--input=x=")).tolist() == X.tolist()
    finally:
        window.kill()
