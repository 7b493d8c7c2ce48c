"""use_module.py SAMPLE: draws, runs and compares with the installed module."""

import sys

import opscope

with opscope.open(sys.argv[1]) as model:
    assert "Conv2D" in model.svg()
    assert list(model.run("graph.png")) == [port.name for port in model.outputs]
    assert opscope.diff(model, model).verdict == "same"
