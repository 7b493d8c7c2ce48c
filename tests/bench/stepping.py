"""Times the window's step from node to node in ResNet-50 and MiniLM."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    program = Path(sys.argv[1]).with_name("stepping_bench")
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, Path(__file__).with_name("engine_models.py"), scratch], check=True)
        for name in ("resnet50", "minilm"):
            folder = Path(scratch, name)
            case = json.loads((folder / "case.json").read_text())
            inputs = [f"{input_name}={folder / file}" for input_name, file in case["inputs"].items()]
            print(name, end=", ", flush=True)
            environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
            subprocess.run([program, folder / case["model"], *inputs], env=environment, check=True)


if __name__ == "__main__":
    main()
