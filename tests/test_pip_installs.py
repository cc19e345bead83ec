"""What pip installs, from a wheel or from a git URL, holds the whole product and runs away from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import av
import pytest
from support.processes import PATIENCE
from support.sample_video import LANDMARKER

ROOT = Path(__file__).parents[1]
# An editable install would supply any module that the package lacks, so its finder is taken away.
DEMO = """
import pathlib, runpy, sys
site = sys.argv.pop(1)
sys.meta_path = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
import face_dynamics
assert face_dynamics.__file__.startswith(site), face_dynamics.__file__
(script,) = pathlib.Path(site).glob("*/face-dynamics*")
runpy.run_path(str(script), run_name="__main__")
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True, timeout=PATIENCE)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new repository of this tree, with what .gitignore lets in."""
    folder = tmp_path_factory.mktemp("source") / "face-dynamics"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "wheels"))
    shutil.copy(ROOT / ".gitignore", folder)
    git = ["git", "-c", "user.name=Tests", "-c", "user.email=tests@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "Add the tree"]):
        subprocess.run([*git, *command], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, repository)
    (built,) = folder.iterdir()
    return built


def installed(source, site):
    """What an install puts in a folder, but for the records of where it came from."""
    pip("install", "--no-deps", "--no-compile", "--target", site, source)
    files = (path for path in site.rglob("*") if path.is_file() and path.name not in ("RECORD", "direct_url.json"))
    return {path.relative_to(site): path.read_bytes() for path in files}


def test_the_wheel_holds_the_same_source_as_the_zip_at_the_same_version(wheel, shipped_files):
    version = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))["version"]
    assert wheel.name.startswith(f"face_dynamics-{version}-")
    with zipfile.ZipFile(wheel) as opened:
        names = {name.removeprefix("face_dynamics/") for name in opened.namelist() if ".dist-info/" not in name}
    assert names == shipped_files


@pytest.mark.slow
@pytest.mark.once
def test_a_git_url_installs_the_same_files_as_the_wheel(repository, wheel, tmp_path):
    assert installed(f"git+{repository.as_uri()}", tmp_path / "git") == installed(wheel, tmp_path / "wheel")


@pytest.mark.slow
def test_an_install_runs_the_demo_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    assert installed(wheel, site)
    command = [sys.executable, "-c", DEMO, site, "demo", "--size", "48x32", "--frames", "1-2"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(site)}, cwd=tmp_path, check=True, timeout=PATIENCE)
    output = tmp_path / "demo-output"
    assert {path.name for path in output.iterdir()} == {
        "demo.blend", "demo.mp4", "demo-tracking.csv", "demo-tracking.mp4",
        *(["demo-video.csv", "demo-video.mp4"] if LANDMARKER else []),
    }  # fmt: skip
    with av.open(output / "demo.mp4") as video:
        assert [(frame.width, frame.height) for frame in video.decode(video=0)] == [(48, 32)] * 2
