"""What all tests share: a clean Blender profile, repeatable examples, the options, and which tests run."""

import atexit
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from support.memoizing import memoize_costly

TELL_VERSIONS = """
import os, sys, bpy
print("--blender=%d.%d.%d" % bpy.app.version, "--python=%d.%d" % sys.version_info[:2], sep="\\n", flush=True)
os._exit(0)
"""

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
# Hypothesis also draws literals from the modules imported so far, so its examples would depend on the order of tests.
providers._get_local_constants = lambda: providers._local_constants


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too")
    parser.addoption("--shared", type=Path, metavar="PATH", help="folder of real rigs and captures, for tests/real")
    parser.addoption("--sequences", type=int, default=3, metavar="N", help="how many random sequences of edits to run")
    parser.addoption("--blender", default="blender", metavar="PATH", help="Blender executable, for tests/window")


def pytest_configure(config):
    # Set before anything imports bpy, so that no test reads or writes the user's preferences and extensions.
    profile = tempfile.TemporaryDirectory(prefix="blender-profile-", ignore_cleanup_errors=True)
    config.add_cleanup(profile.cleanup)
    os.environ["BLENDER_USER_RESOURCES"] = profile.name
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The tests solve small systems, which threads only slow down.


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(config.rootpath / "tests" / "core") and item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.once)
    chosen = config.args_source == config.ArgsSource.ARGS or config.option.keyword or config.option.markexpr
    if chosen or config.getoption("all"):
        return
    for item in items:
        if item.get_closest_marker("slow") or "blender" in item.fixturenames:
            item.add_marker(pytest.mark.skip(reason="slow: give --all, or name the test's file"))


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    for reason, count in Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped).most_common():
        terminalreporter.write_line(f"Skipped {count}: {reason}")


def pytest_sessionfinish(session):
    # bpy 4.x hangs or crashes as Python shuts down if anything still refers to it, as collected tests do.
    def leave():
        sys.stdout.flush()
        os._exit(session.exitstatus)

    if "bpy" in sys.modules:
        atexit.register(leave)


@pytest.fixture(scope="session")
def registered():
    """The extension, enabled in this process from the first test that needs it to the end of the run."""
    import face_dynamics

    face_dynamics.register()
    with pytest.MonkeyPatch.context() as monkeypatch:
        memoize_costly(monkeypatch)
        yield
    face_dynamics.unregister()


@pytest.fixture(scope="session")
def shared(pytestconfig):
    """The folder of real rigs and captures, which is not part of the repository."""
    folder = pytestconfig.getoption("shared")
    if folder is None:
        pytest.skip("needs --shared=PATH")
    return folder.resolve(strict=True)


@pytest.fixture(scope="session")
def blender(pytestconfig):
    """A Blender executable. One that was named on the command line has to exist."""
    name = pytestconfig.getoption("blender")
    found = shutil.which(name)
    if found is None and name == "blender":
        pytest.skip("needs blender on PATH, or --blender=PATH")
    assert found, f"{name} is not an executable"
    return Path(found).absolute()


@pytest.fixture(scope="session")
def zip_for(pytestconfig, tmp_path_factory):
    """Builds the extension from this tree, for this machine and the Blender in which a command runs some code."""
    system = {"linux": "linux", "darwin": "macos", "win32": "windows"}[sys.platform]
    processor = "arm64" if platform.machine().lower() in {"arm64", "aarch64"} else "x64"
    script = pytestconfig.rootpath / "tools" / "build_extension.py"

    def build(*command):
        said = subprocess.run([*command, TELL_VERSIONS], capture_output=True, text=True, check=True).stdout
        versions = re.findall(r"^--(?:blender|python)=\S+", said, re.MULTILINE)
        folder = tmp_path_factory.mktemp("dist")
        options = [f"--platform={system}-{processor}", *versions, f"--output={folder}"]
        subprocess.run([sys.executable, script, *options], check=True)
        (archive,) = folder.iterdir()
        return archive

    return build


@pytest.fixture(scope="session")
def extension_zip(zip_for, blender):
    """For the Blender executable."""
    return zip_for(blender, "--background", "--factory-startup", "--python-expr")


@pytest.fixture(scope="session")
def module_zip(zip_for):
    """For the bpy module."""
    return zip_for(sys.executable, "-c")


@pytest.fixture(scope="session")
def shipped_files(pytestconfig):
    """What both the zip and the wheel have to hold."""
    root = pytestconfig.rootpath
    paths = [root / "__init__.py", root / "cli.py"]
    for folder in ("commands", "core", "face_dynamics_addon", "samples"):
        paths += (path for path in (root / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(root).as_posix() for path in paths if not path.name.startswith(".")}
