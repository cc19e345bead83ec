"""The extension's zip: what it holds, and that it works offline in an empty profile."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from support import depth_files
from support.processes import PATIENCE

ROOT = Path(__file__).parents[1]
BUILD = runpy.run_path(str(ROOT / "tools" / "build_extension.py"))

INSTALL_AND_SIMULATE = """
import os, sys, sysconfig
import bpy, numpy

assert not bpy.app.online_access
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
assert not {"scipy", "PIL"} & set(sys.modules), "enabling is not light"
sys.path.remove(sysconfig.get_path("purelib"))  # Blender has NumPy, but not the rest of this environment

bpy.ops.face_dynamics.add_sample_head()
face = bpy.context.view_layer.objects.active
smile = face.data.shape_keys.key_blocks["mouthSmileLeft"]
for frame, value in ((5, 0.0), (7, 0.5)):
    smile.value = value
    smile.keyframe_insert("value", frame=frame)
bpy.context.scene.frame_end = 20
bpy.ops.face_dynamics.simulate()
values = []
for frame in range(1, 21):
    bpy.context.scene.frame_set(frame)
    values.append(smile.value)
assert max(values) > 0.52, values

profile = os.path.realpath(os.environ["BLENDER_USER_RESOURCES"])
assert os.path.realpath(sys.modules["scipy"].__file__).startswith(profile), "this SciPy is not the bundled one"
assert "face_dynamics" not in sys.modules, "the extension reached into the source tree"
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.face_dynamics")
assert not hasattr(face, "face_dynamics")
os._exit(0)  # bpy 4.2 crashes at exit once any property callback has been registered
"""

INSTALL_AND_TRACK = """
import importlib.util, os, pathlib, sys, sysconfig, threading
import bpy, numpy

archive, captures = sys.argv[-2:]
assert not bpy.app.online_access
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
if not bpy.app.binary_path:
    sys.path.remove(sysconfig.get_path("purelib"))
package = "bl_ext.user_default.face_dynamics"
open_capture = importlib.import_module(f"{package}.core.captures.readers").open_capture

for folder in sorted(pathlib.Path(captures).iterdir()):
    depths = [round(float(frame.depth[100, 150]) * frame.unit, 4) for frame in open_capture(folder).frames()]
    assert depths == [0.6, 0.601, 0.602, 0.603], (folder.name, depths)
    print("read", folder.name, flush=True)

# Blender's own OpenEXR and FFmpeg have to work beside the bundled ones.
image = bpy.data.images.load(os.path.join(captures, "record3d_exr", "depth", "0.exr"))
assert tuple(image.size) == (320, 288)
import av
with av.open("clip.mp4", "w") as video:
    track = video.add_stream("mpeg4", 24, width=64, height=48)
    for frame in [av.VideoFrame.from_ndarray(numpy.zeros((48, 64, 3), "uint8")) for _ in range(5)] + [None]:
        video.mux(track.encode(frame))
assert tuple(bpy.data.movieclips.load(os.path.abspath("clip.mp4")).size) == (64, 48)

bpy.ops.face_dynamics.add_sample_head()
jaw = bpy.context.view_layer.objects.active.data.shape_keys.key_blocks["jawOpen"]
sample = pathlib.Path(sys.modules[package].__file__).parent / "samples" / "capture"
# Another add-on puts a Pillow of its own in front, which cannot load.
pathlib.Path("theirs", "PIL").mkdir(parents=True)
pathlib.Path("theirs", "PIL", "__init__.py").write_text("raise ImportError")
sys.path.insert(0, os.path.abspath("theirs"))
threading.Thread.start = None
assert bpy.ops.face_dynamics.track_capture(filepath=str(sample)) == {"FINISHED"}
values = []
for frame in range(1, 60):
    bpy.context.scene.frame_set(frame)
    values.append(jaw.value)
assert max(values) - min(values) > 0.2, values
if os.environ.get("FACE_DYNAMICS_LANDMARKER"):
    assert bpy.ops.face_dynamics.track_capture(filepath=str(sample.with_name("video.mp4"))) == {"FINISHED"}

profile = os.path.realpath(os.environ["BLENDER_USER_RESOURCES"])
assert os.path.realpath(importlib.import_module("ai_edge_litert.interpreter").__file__).startswith(profile)
for name in ("PIL", "av", "lzfse", "lz4", "rosbags.rosbag1", "rosbags.rosbag2", "apsw", "ruamel.yaml", "threadpoolctl"):
    place = os.path.realpath(importlib.import_module(name).__file__)
    assert place.startswith(profile), f"this {name} is not the bundled one"
assert importlib.util.find_spec("OpenEXR").origin.startswith(profile) and "OpenEXR" not in sys.modules
print("tracked", flush=True)
os._exit(0)
"""


def names_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name for name in opened.namelist() if not name.endswith("/")}


def test_the_zip_installs_offline_in_an_empty_profile_and_simulates(module_zip, tmp_path):
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path)}
    command = [sys.executable, "-c", INSTALL_AND_SIMULATE, module_zip]
    subprocess.run(command, env=environment, cwd=tmp_path, check=True, timeout=PATIENCE)


@pytest.mark.slow
@pytest.mark.parametrize("host", ["module", "executable"])
def test_the_zip_reads_every_container_and_tracks_offline(host, tmp_path, request):
    captures, profile = tmp_path / "captures", tmp_path / "profile"
    profile.mkdir()
    for kind, write in depth_files.WRITERS.items():
        (captures / kind).mkdir(parents=True)
        write(captures / kind, depth_files.scene())
    if host == "module":
        command = [sys.executable, "-c", INSTALL_AND_TRACK]
    else:
        command = [request.getfixturevalue("blender"), "--background", "--python-expr", INSTALL_AND_TRACK, "--"]
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(profile)}
    if model := environment.get("FACE_DYNAMICS_LANDMARKER"):  # A confined Blender may see only temporary files.
        environment["FACE_DYNAMICS_LANDMARKER"] = shutil.copy(model, str(tmp_path))
    command += [request.getfixturevalue("module_zip" if host == "module" else "extension_zip"), captures]
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    expected = {f"read {kind}" for kind in depth_files.WRITERS} | {"tracked"}
    assert expected <= set(result.stdout.splitlines()), result.stdout + result.stderr


def test_the_zip_holds_the_source_and_libraries_for_one_python_and_nothing_else(module_zip, shipped_files):
    names = names_in(module_zip)
    wheels = {name for name in names if name.endswith(".whl")}
    assert names - wheels == shipped_files | {"blender_manifest.toml", "LICENSE", "README.md"}
    manifest = tomllib.loads(zipfile.Path(module_zip, "blender_manifest.toml").read_text(encoding="utf-8"))
    assert {f"./{name}" for name in wheels} == set(manifest["wheels"])
    packages, _, _, abis, _ = zip(*(Path(name).name.split("-") for name in wheels), strict=True)
    assert set(abis) <= {"none", "abi3", f"cp3{sys.version_info.minor}"}
    assert len(set(packages)) == len(packages)
    required = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    named = {re.sub("[.-]", "_", Requirement(text).name) for text in required}
    assert named - set(packages) == {"numpy", "zstandard", "ml_dtypes"}  # Blender has two, and none loads the third.
    assert not {"flatbuffers", "protobuf", "tqdm"} & set(packages)
    assert set(manifest["permissions"]) == {"files", "network", "camera"}
    served = {11: ("4.2.0", "5.1.0"), 13: ("5.1.0", None)}[sys.version_info.minor]
    assert (manifest["blender_version_min"], manifest.get("blender_version_max")) == served
    assert module_zip.stat().st_size < 130e6


@pytest.mark.parametrize(
    ("blender", "python"),
    [("4.2.0", "3.11"), ("5.0.1", "3.11"), ("5.1.0", "3.13"), ("5.2.6", "3.13"), ("4.3.2", "3.13")],
)
def test_each_blender_has_one_zip_for_its_python(blender, python):
    assert sum(target.serves(Version(blender)) and target.python == python for target in BUILD["TARGETS"]) == 1


def needed(folder, platform, **libraries):
    """Of wheels at version 1.0 with these requirements, those that the first needs beside Blender 4.2 to 5.0."""
    for name, requirements in libraries.items():
        with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}-1.0.dist-info/METADATA", "".join(f"Requires-Dist: {r}\n" for r in requirements))
    wheels = BUILD["needed_wheels"](list(libraries)[:1], list(folder.iterdir()), BUILD["TARGETS"][0], platform)
    return {wheel.name.partition("-")[0] for wheel in wheels}


def test_the_build_follows_requirements_as_they_are_on_the_target(tmp_path):
    first = ["b[fast]", "c; sys_platform == 'win32'", "d; python_version >= '3.12'", "numpy>=1.23", "e; extra == 'x'"]
    libraries = {"a": first, "b": ["f; extra == 'fast'"], "c": [], "d": [], "e": [], "f": ["a"]}
    assert needed(tmp_path, "linux-x64", **libraries) == {"a", "b", "f"}
    assert needed(tmp_path, "windows-x64", **libraries) == {"a", "b", "c", "f"}


@pytest.mark.parametrize("requirement", ["absent", "a>=2", "numpy>=2", "numpy>=1.26", "numpy<1.26"])
def test_the_build_refuses_a_wheel_whose_requirement_is_not_met(requirement, tmp_path):
    with pytest.raises(SystemExit, match=f"^b-1.0.* requires {requirement},"):
        needed(tmp_path, "linux-x64", a=["b"], b=[requirement])


def test_intel_macs_go_without_litert(tmp_path):
    required = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    (litert,) = (text for text in required if text.startswith("ai-edge-litert"))
    assert needed(tmp_path, "macos-x64", a=[litert]) == {"a"}
    with pytest.raises(SystemExit, match="requires ai-edge-litert"):
        needed(tmp_path, "macos-arm64", a=[litert])
