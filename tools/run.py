"""Run the demo, the tests, the linters, the extension's build or Python, setting up all that they need on first use.

Everything goes into a .venv-* folder in the project, and nothing needs root. Further arguments are passed on.
"""

from __future__ import annotations  # this script may be started by a Python older than the project's

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Each bpy module exists for one Python. Blender 4 is paired with the SciPy that the extension bundles.
BLENDERS = {
    "4.5": ("3.11", ["bpy==4.5.*", "scipy==1.15.*"]),
    "5.2": ("3.13", ["bpy==5.2.*"]),
    "5.0": ("3.11", []),  # No pins: this is what `pip install ".[blender]"` takes on that Python.
    "4.2": ("3.11", ["bpy==4.2.0", "numpy==1.24.*", "scipy==1.15.*"]),  # The oldest that the zips serve.
}
# Each process holds a Blender, so their number is limited. Work stealing keeps most tests of a file in one process.
IN_PARALLEL = ("--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal")
# What bpy links on Linux, even without a display, by the package names of Debian and Ubuntu.
LINKED_PACKAGES = (
    "libbsd0", "libgl1", "libglvnd0", "libglx0", "libgomp1", "libice6", "libmd0", "libsm6", "libx11-6", "libxau6",
    "libxcb1", "libxdmcp6", "libxext6", "libxfixes3", "libxi6", "libxkbcommon0", "libxrender1", "libxxf86vm1",
)  # fmt: skip


def call(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run([str(part) for part in command], cwd=cwd, check=True)


def ask(*command: str | Path) -> str:
    """What a command prints, or nothing if it fails."""
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    return "" if result.returncode else result.stdout.strip()


def find_python(version: str) -> str | None:
    """An interpreter of that version: this one, or one from PATH, Windows' launcher or pyenv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    candidates = [[sys.executable], [f"python{version}"], ["py", f"-{version}"]]
    candidates += [[str(path)] for path in sorted(pyenv.glob(f"versions/{version}.*/bin/python"))]
    question = f"import sys; assert sys.version.startswith('{version}.'); print(sys.executable)"
    answers = (ask(*command, "-c", question) for command in candidates if shutil.which(command[0]))
    return next(filter(None, answers), None)


def choose_blender(wanted: str | None) -> tuple[str, str]:
    """A version of bpy and an interpreter for it, preferring the one that is running."""
    options = [wanted] if wanted else sorted(BLENDERS, key=lambda name: not sys.version.startswith(BLENDERS[name][0]))
    for name in options:
        if python := find_python(BLENDERS[name][0]):
            return name, python
    needed = " or ".join(sorted({BLENDERS[name][0] for name in options}))
    sys.exit(f"Blender's bpy module needs Python {needed}, and none was found. Install it from python.org.")


def environment(folder: Path, python: str, requirements: list[str]) -> Path:
    """The interpreter of a virtual environment that holds `requirements`. It is remade when they change."""
    inside = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    record = folder / "installed.txt"
    wanted = "\n".join([*requirements, (ROOT / "pyproject.toml").read_text(encoding="utf-8")])
    if record.exists() and record.read_text(encoding="utf-8") == wanted:
        return inside
    print(f"Setting up {folder.name}. This takes a minute or two, once.", flush=True)
    if ask(python, "-m", "ensurepip", "--version"):
        call(python, "-m", "venv", "--clear", folder)
    else:  # Debian and Ubuntu leave ensurepip out, and only root can add it.
        call(python, "-m", "venv", "--clear", "--without-pip", folder)
        call(sys.executable, "-m", "pip", "--python", inside, "install", "--quiet", "pip")
    call(inside, "-m", "pip", "install", "-qq", "--no-compile", *requirements)
    record.write_text(wanted, encoding="utf-8")
    return inside


def missing_libraries(folder: Path) -> list[str]:
    """The shared libraries that the environment's bpy links and the loader cannot find."""
    (module,) = folder.glob("lib/*/site-packages/bpy/__init__.so")
    return sorted({line.split()[0] for line in ask("ldd", module).splitlines() if "not found" in line})


def unpack_linked_packages(target: Path) -> None:
    """Fetch the system's own packages with a private index, and unpack them without installing them."""
    print("Fetching the X11 and OpenGL libraries that bpy links.", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "lists", "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        call(*apt, "update")
        call(*apt, "download", *LINKED_PACKAGES, cwd=Path(scratch))
        for package in Path(scratch).glob("*.deb"):
            call("dpkg-deb", "--extract", package, target)


def supply_libraries(folder: Path) -> None:
    """Let bpy load on a Linux server that has no desktop libraries."""
    if not missing_libraries(folder):
        return
    unpacked = folder / "system"
    if not unpacked.exists() and shutil.which("apt-get"):
        unpack_linked_packages(unpacked)
    paths = [*sorted({str(path.parent) for path in unpacked.rglob("*.so.*")}), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))
    if missing := missing_libraries(folder):
        sys.exit(f"bpy needs {', '.join(missing)}. Install them with your system's package manager.")


def with_blender(wanted: str | None) -> Path:
    """An interpreter that can import bpy, pytest and this tree."""
    name, python = choose_blender(wanted)
    folder = ROOT / f".venv-bpy{name}"
    inside = environment(folder, python, [*BLENDERS[name][1], "--editable", f"{ROOT}[blender,test]"])
    if sys.platform == "linux":
        supply_libraries(folder)
    return inside


def lint() -> None:
    """Ruff on all code, and mypy and the import layers on the source."""
    folder = ROOT / ".venv-lint"
    python = environment(folder, choose_blender(None)[1], ["--editable", f"{ROOT}[lint]"])
    call(python, "-m", "ruff", "check", cwd=ROOT)
    call(python, "-m", "ruff", "format", "--check", cwd=ROOT)
    with tempfile.TemporaryDirectory() as scratch:
        # mypy names the package after its folder, and refuses a name such as face-dynamics.
        package = Path(scratch, "face_dynamics")
        package.symlink_to(ROOT, target_is_directory=True)
        options = ["--config-file", package / "pyproject.toml", "--cache-dir", folder / "mypy"]
        call(python, "-m", "mypy", *options, cwd=Path(scratch))
        call(python.with_name("lint-imports"), package / "pyproject.toml", "--no-cache", cwd=Path(scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bpy", choices=BLENDERS, help="Blender version (4.5 on Python 3.11, 5.2 on 3.13)")
    parser.add_argument("job", choices=["demo", "test", "build", "lint", "python"])
    parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, help="for the demo, pytest, build_extension.py or Python"
    )
    options = parser.parse_args(sys.argv[1:] or ["--help"])
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each process would compile SciPy and this tree again.
    if options.job == "lint":
        lint()
        return
    python = with_blender(options.bpy)
    if options.job == "demo":
        call(python.with_name("face-dynamics"), "demo", *options.arguments)
    elif options.job == "test":
        call(python, "-m", "pytest", *IN_PARALLEL, *options.arguments, cwd=ROOT)
    elif options.job == "python":
        call(python, *options.arguments)
    else:
        call(python, ROOT / "tools" / "build_extension.py", *options.arguments)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:  # The command has said what went wrong.
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
