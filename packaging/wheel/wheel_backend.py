"""Builds the wheel, for pip and `./dev`: the module, and the program with all that it loads."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"project\(opscope VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
METADATA = f"""Metadata-Version: 2.4
Name: opscope
Version: {VERSION}
Summary: A desktop debugger for neural-network graphs
License-File: LICENSE
Requires-Python: >=3.10
Requires-Dist: numpy
Description-Content-Type: text/markdown

"""
QT_PLUGINS = [
    "platforms/libqxcb.so",
    "platforms/libqoffscreen.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    *(f"imageformats/libq{kind}.so" for kind in ("gif", "jpeg", "tiff", "webp")),
]
FONTS = ["Liberation Sans:regular", "Liberation Sans:bold", "Inter:regular", "Inter:semibold", "Inter:bold"]
# auditwheel counts on these, but a server may lack them, and Qt needs them even to write a PNG.
DESKTOP_LIBRARIES = ["libglib-2.0.so.0", "libX11.so.6", "libexpat.so.1"]
# Only headers of these packages are compiled in.
HEADER_PACKAGES = ["libcli11-dev", "nlohmann-json3-dev", "libflatbuffers-dev"]


def run(*words: str | Path) -> None:
    subprocess.run(words, check=True, cwd=ROOT, stdout=sys.stderr)


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout.strip()


def copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    return source


def compile_program(prefix: Path) -> None:
    build = ROOT / "build"
    if not (build / "build.ninja").exists():
        build = ROOT / "build-wheel"
        unwanted = [f"-DOPSCOPE_{option}=OFF" for option in ("TESTS", "CUDA", "WERROR")]
        try:
            run("cmake", "--preset", "release", "-B", build, *unwanted)
        except (OSError, subprocess.CalledProcessError):
            sys.exit(
                "opscope is built from source: first install the [build] section of packaging/packages.txt"
            )
    jobs = str(len(os.sched_getaffinity(0)))
    run("cmake", "--build", build, "--parallel", jobs, "--target", "app/all", "packaging/all")
    run("cmake", "--install", build, "--prefix", prefix, "--component", "opscope", "--strip")
    for folder in (prefix / "share").iterdir():
        if folder.name not in ("opscope", "doc"):
            shutil.rmtree(folder)


def libraries_of(files: list[Path]) -> dict[str, Path]:
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (/\S+)", output_of("ldd", *files))}


def add_loaded_files(tree: Path, prefix: Path) -> list[Path]:
    """Those that no program links. Gives where they came from."""
    plugins = Path(output_of("qmake6", "-query", "QT_INSTALL_PLUGINS"))
    sources = [copy(plugins / name, prefix / "lib/opscope/qt" / name) for name in QT_PLUGINS]
    (prefix / "bin/qt.conf").write_text("[Paths]\nPrefix=..\nPlugins=lib/opscope/qt\n")
    graphviz = Path(output_of("pkg-config", "--variable=libdir", "libgvc"), "graphviz")
    sources.append(copy(min(graphviz.glob("libgvplugin_dot_layout.so.*")), prefix / "lib/opscope/dot.so"))
    for pattern in FONTS:
        font = Path(output_of("fc-match", "--format=%{file}", pattern))
        sources.append(copy(font, prefix / "share/opscope/fonts" / font.name))
    linked = libraries_of([prefix / "bin/opscope-qt"])
    return sources + [copy(linked[name], tree / "opscope.libs" / name) for name in DESKTOP_LIBRARIES]


def add_licences(folder: Path, bundled: list[Path]) -> None:
    """As Debian's packages state them, with the licences that those refer to."""
    copy(ROOT / "LICENSE", folder / "LICENSE")
    owners = output_of("dpkg-query", "--search", *(f"*/{file.resolve().name}" for file in bundled))
    packages = sorted({line.split(":")[0] for line in owners.splitlines()} | set(HEADER_PACKAGES))
    for package in packages:
        copy(Path("/usr/share/doc", package, "copyright"), folder / "bundled" / package)
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    sources = output_of(
        "dpkg-query", "--show", "--showformat=${Package}: ${source:Package} ${source:Version}\n", *packages
    )
    (folder / "bundled/SOURCES").write_text(f"Each package's source, for `apt-get source`:\n\n{sources}\n")


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        tree, repaired = Path(scratch, "tree"), Path(scratch, "repaired")
        shutil.copytree(
            ROOT / "python/opscope", tree / "opscope", ignore=shutil.ignore_patterns("__pycache__")
        )
        prefix = tree / "opscope/program"
        compile_program(prefix)
        copy(ROOT / "packaging/wheel/launcher.py", tree / f"opscope-{VERSION}.data/scripts/opscope")
        bundled = add_loaded_files(tree, prefix)
        linked = libraries_of([*prefix.glob("bin/opscope*"), *prefix.rglob("*.so")])
        about = tree / f"opscope-{VERSION}.dist-info"
        add_licences(about / "licenses", bundled + list(linked.values()))
        (about / "METADATA").write_text(
            METADATA + (ROOT / "README.md").read_text(encoding="utf-8"), encoding="utf-8"
        )
        tag = f"py3-none-linux_{os.uname().machine}"
        (about / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: opscope\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        run(sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", scratch)
        run(
            sys.executable,
            "-m",
            "auditwheel",
            "repair",
            *Path(scratch).glob("*.whl"),
            "--wheel-dir",
            repaired,
        )
        wheel = next(repaired.iterdir())
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
