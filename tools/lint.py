"""Run clang-tidy on the project's C++ files, skipping those that passed before and have not changed."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_ROOTS = [ROOT / "core", ROOT / "app", ROOT / "tests"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "opscope" / "lint"
# GCC knows some options that clang does not.
TIDY = [
    "clang-tidy",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
    "--extra-arg=-Wno-unused-command-line-argument",
]


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    """The project files that `path` includes."""
    found: list[Path] = []
    for name in re.findall(r'^\s*#\s*include "([^"]+)"', path.read_text(encoding="utf-8"), re.MULTILINE):
        places = [(folder / name).resolve() for folder in [path.parent, *INCLUDE_ROOTS]]
        found += [place for place in places if place.is_file()]
    return found


def own_files(unit: Path) -> list[Path]:
    """The sources of a unit: itself, or those that CMake has joined in it."""
    return direct_includes(unit) if unit.name.startswith("unity_") else [unit]


def is_wanted(unit: Path, wanted: list[Path]) -> bool:
    return any(
        file.suffix == ".cpp" and file.is_relative_to(path) for file in own_files(unit) for path in wanted
    )


def fingerprint(source: Path, settings: str) -> str:
    files, pending = set(own_files(source)), list(own_files(source))
    while pending:
        new = set(direct_includes(pending.pop())) - files
        files |= new
        pending += new
    digest = hashlib.sha256(settings.encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def check(source: Path, database: Path, settings: str) -> bool:
    stamp = CACHE / fingerprint(source, settings)
    if stamp.exists():
        return True
    done = subprocess.run(
        [*TIDY, "-p", str(database), str(source)], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def without_precompiled_headers(commands: list[dict[str, str]]) -> str:
    """A compilation database for clang, which cannot read what GCC has precompiled."""
    unwanted = re.compile(r" -include \S*cmake_pch\.hxx")
    return json.dumps([{**entry, "command": unwanted.sub("", entry["command"])} for entry in commands])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", help="files or folders to check; by default all")
    arguments = parser.parse_args()
    wanted = [path.resolve() for path in arguments.paths] or INCLUDE_ROOTS
    commands = json.loads((arguments.build / "compile_commands.json").read_text(encoding="utf-8"))
    compiled = {Path(command["file"]).resolve() for command in commands}
    sources = sorted(unit for unit in compiled if is_wanted(unit, wanted))
    version = re.findall(r"version \S+", subprocess.check_output(["clang-tidy", "--version"], text=True))
    settings = f"{version}{TIDY}{(ROOT / '.clang-tidy').read_text(encoding='utf-8')}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(
            without_precompiled_headers(commands), encoding="utf-8"
        )
        passed = list(pool.map(lambda source: check(source, Path(database), settings), sources))
    print(f"clang-tidy: {passed.count(False)} of {len(passed)} units have findings")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
