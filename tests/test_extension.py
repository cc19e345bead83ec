"""The extension's zip: what it holds, and that it works offline in an empty profile."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import depth_files
import pytest

ROOT = Path(__file__).parents[1]
MANIFEST = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))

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
import importlib.util, os, pathlib, sys, sysconfig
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
assert bpy.ops.face_dynamics.track_capture(filepath=str(sample)) == {"FINISHED"}
values = []
for frame in range(1, 60):
    bpy.context.scene.frame_set(frame)
    values.append(jaw.value)
assert max(values) - min(values) > 0.2, values

profile = os.path.realpath(os.environ["BLENDER_USER_RESOURCES"])
for name in ("PIL", "av", "lzfse", "lz4", "rosbags.rosbag1", "ruamel.yaml", "threadpoolctl"):
    assert os.path.realpath(sys.modules[name].__file__).startswith(profile), f"this {name} is not the bundled one"
assert importlib.util.find_spec("OpenEXR").origin.startswith(profile) and "OpenEXR" not in sys.modules
print("tracked", flush=True)
os._exit(0)
"""


def names_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name for name in opened.namelist() if not name.endswith("/")}


def test_the_zip_installs_offline_in_an_empty_profile_and_simulates(extension_zip, tmp_path):
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path)}
    command = [sys.executable, "-c", INSTALL_AND_SIMULATE, extension_zip]
    subprocess.run(command, env=environment, cwd=tmp_path, check=True, timeout=120)


@pytest.mark.parametrize("host", ["module", "executable"])
def test_the_zip_reads_every_container_and_tracks_offline(host, extension_zip, tmp_path, request):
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
    command += [extension_zip, captures]
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    expected = {f"read {kind}" for kind in depth_files.WRITERS} | {"tracked"}
    assert expected <= set(result.stdout.splitlines()), result.stdout + result.stderr


def test_the_zip_holds_the_source_and_libraries_for_both_pythons_and_nothing_else(extension_zip, shipped_files):
    names = names_in(extension_zip)
    wheels = {name for name in names if name.endswith(".whl")}
    assert names - wheels == shipped_files | {"blender_manifest.toml", "LICENSE", "README.md"}
    assert {f"./{name}" for name in wheels} < set(MANIFEST["wheels"])
    builds = {}
    for name in sorted(wheels):
        package, _, python, abi, _ = Path(name).name.split("-")
        builds.setdefault(package, []).append("any" if abi in ("none", "abi3") else python)
    assert all(pythons in (["any"], ["cp311", "cp313"]) for pythons in builds.values()), builds
    required = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    packages = {requirement.partition(">")[0].replace(".", "_") for requirement in required}
    assert set(builds) == packages - {"numpy", "zstandard"} | {"typing_extensions"}  # Blender has those two.
    assert extension_zip.stat().st_size < 150e6
