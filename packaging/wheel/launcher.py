#!python
"""Starts the program without importing the module, whose numpy takes longer to load than a small model."""

import os
import signal
import sys
from importlib.util import find_spec

module = find_spec("opscope")
assert module and module.origin
program = os.path.join(os.path.dirname(module.origin), "program", "bin", "opscope")
os.environ.setdefault("OPSCOPE_PYTHON", sys.executable)
for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # By Python, and the program would inherit that.
    signal.signal(ignored, signal.SIG_DFL)
os.execv(program, [program, *sys.argv[1:]])
