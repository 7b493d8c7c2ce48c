import copy

import opscope
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
X = torch.randn(2, 3, 8, 8, generator=torch.Generator().manual_seed(0))


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem = torch.nn.Sequential(
            torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.ReLU(inplace=True)
        )
        self.gate = torch.nn.LeakyReLU(0.1)
        self.head = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(144, 5))

    def forward(self, x):
        return self.head(self.gate(self.stem(x) - 0.5))


class Branching(Net):
    def forward(self, x):
        return super().forward(x) if x.sum() > 0 else -super().forward(x)


class ShyOfExport(Net):
    def forward(self, x):
        return super().forward(x if torch.compiler.is_exporting() else x * 2)


def exported(module, folder, example=X, **options):
    torch.onnx.export(
        copy.deepcopy(module).eval(), (example,), folder / "m.onnx", input_names=["image"], **options
    )
    return folder / "m.onnx"


def test_a_faithful_export_agrees_and_the_module_is_untouched(tmp_path):
    module = Net()
    path = exported(module, tmp_path)
    for inputs in (X, (X,), {"x": X}, {"image": X.double().numpy()}):
        assert "real tensors" in "".join(opscope.assert_agree(module, path, inputs).notes)
    assert module.training and module.stem[1].num_batches_tracked == 0 and not module.gate._forward_hooks


def test_a_fault_is_named_by_module_and_line(tmp_path):
    module = Net()
    path = exported(module, tmp_path)
    module.gate.negative_slope = 0.3
    found = opscope.diff(module, path, X).first_divergence
    assert found.module == "gate" and found.source.line > 0


def test_a_branch_that_tracing_baked_in_is_found(tmp_path):
    path = exported(Branching(), tmp_path, X.abs(), dynamo=False)
    opscope.assert_agree(Branching(), path, X.abs())
    assert not opscope.diff(Branching(), path, -X.abs()).agrees


def test_the_real_tensors_count_not_those_of_an_export(tmp_path):
    assert not opscope.diff(ShyOfExport(), exported(ShyOfExport(), tmp_path), X).agrees


def test_tensors_are_inputs(chain):
    x = torch.tensor([0.0, 3, 8, 15], requires_grad=True)
    assert opscope.open(chain).run({"x": x, "z": torch.ones(4).bfloat16()})["y"].tolist() == [-1, -2, -3, -4]
