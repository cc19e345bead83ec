import csv
import os
import subprocess
import sys
import wave
from pathlib import Path

import av
import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from PIL import Image

from face_dynamics.core.batch.job import OUTPUTS, Job
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.face_dynamics_addon.framing import stage_face
from face_dynamics.face_dynamics_addon.rendering import run_job
from face_dynamics.face_dynamics_addon.scene.stage import set_stage

ROOT = Path(__file__).parents[2]


@pytest.fixture
def take(tmp_path):
    """Thirteen frames at 24 fps, in which the jaw opens and a smile snaps on."""
    path = tmp_path / "line.csv"
    path.write_text("time,jawOpen,mouthSmileLeft\n" + "".join(f"{n / 24},{n / 12},{(n > 4) / 2}\n" for n in range(13)))
    return path


@pytest.fixture
def run(take, tmp_path):
    def run(rig="sample", name="out", **fields):
        folder = tmp_path / name
        folder.mkdir()
        defaults = {"size": (32, 32), "frames": range(7, 9), "simulate": False, "samples": 2}
        return folder, run_job(Job(rig, take, "a#", **defaults | fields), folder, lambda *step: None)

    return run


def save(path):
    path.parent.mkdir(exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"), float)


def seen(scene, face):
    """(n, 3): where some of the evaluated face's vertices are in the picture."""
    shown = face.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = [shown.matrix_world @ vertex.co for vertex in shown.data.vertices[:][::20] if vertex.co.z > 0.06]
    return np.array([world_to_camera_view(scene, scene.camera, point) for point in points])


def test_a_job_writes_every_output_over_the_chosen_frames(run):
    folder, result = run(outputs=tuple(OUTPUTS), simulate=True)
    assert {path.name for path in folder.iterdir()} == {result.thumbnail, *("a#" + end for end in OUTPUTS.values())}
    assert sorted(path.name for path in (folder / "a#-frames").iterdir()) == ["0007.png", "0008.png"]
    middles = []
    for name in ("a#.mp4", "a#-heat.mp4"):
        with av.open(str(folder / name)) as movie:
            frames = [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]
        assert np.shape(frames) == (2, 32, 32, 3)
        middles.append(frames[0][6:10, 14:18].mean(axis=(0, 1)))
    assert middles[0][0] > middles[0][2], "skin is warm"
    assert middles[1][0] < middles[1][2], "a resting forehead is cold"
    rows = list(csv.DictReader((folder / "a#-units.csv").read_text().splitlines()))
    assert len(rows) == 2
    assert 0 < float(rows[0]["AU26_r"]) < float(rows[1]["AU26_r"])

    bpy.ops.wm.open_mainfile(filepath=str(folder / "a#.blend"))
    keys = bpy.data.objects["Face"].data.shape_keys.key_blocks
    assert (bpy.context.scene.frame_start, bpy.context.scene.frame_end) == (7, 8)
    assert keys["jawOpen"].value == pytest.approx(0.5, abs=1e-3)
    assert keys["mouthSmileLeft"].value > 0.52, "the smile overshoots"


@pytest.mark.skipif(not bpy.app.build_options.audaspace, reason="this build of Blender has no audio")
def test_the_video_has_the_takes_audio_from_the_first_chosen_frame(run, take):
    times = np.arange(48000) / 48000
    with wave.open(str(take.with_suffix(".wav")), "wb") as sound:
        sound.setparams((1, 2, 48000, 0, "NONE", ""))
        sound.writeframes((20000 * np.sin(times * 3000) * (times >= 8 / 24)).astype("<i2").tobytes())
    folder, _ = run(outputs=("mp4",), frames=range(7, 11))
    with av.open(str(folder / "a#.mp4")) as movie:
        onsets = (
            frame.time + loud.argmax() / frame.rate
            for frame in movie.decode(audio=0)
            if (loud := np.abs(frame.to_ndarray()[0]) > 0.2).any()
        )
        assert next(onsets) == pytest.approx(2 / 24, abs=0.025)


def test_without_chosen_frames_the_range_is_the_takes_and_nothing_renders(run):
    _, result = run(outputs=("blend",), frames=None)
    assert (result.frames, bpy.context.scene.frame_end, result.thumbnail) == (13, 13, None)
    assert "render" not in result.seconds


def test_a_composed_scene_keeps_its_camera_lights_and_engine(run, scene, face, tmp_path):
    scene.render.engine, scene.cycles.max_bounces = "CYCLES", 3
    scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage = 62, 42, 50
    set_stage(scene, np.array([(-0.1, -0.1, 0), (0.1, 0.1, 0.25)]))
    for light in bpy.data.lights:
        light.color = (0, 1, 0)
    names = set(scene.objects.keys())
    folder, _ = run(save(tmp_path / "rig.blend"), outputs=("mp4", "frames"), size=None)
    picture = pixels(folder / "a#-frames" / "0007.png")
    assert picture.shape == (22, 32, 3)
    assert picture[11, 16, 1] > 2 * picture[11, 16, 0]
    assert (set(bpy.context.scene.objects.keys()), bpy.context.scene.cycles.max_bounces) == (names, 3)


def test_relative_textures_and_libraries_work_from_wherever_the_result_is_moved(run, face, tmp_path):
    rig = save(tmp_path / "assets" / "rig.blend")
    Image.new("RGB", (4, 2)).save(rig.with_name("skin.png"))
    bpy.data.images.load("//skin.png").use_fake_user = True
    bpy.data.libraries.write(str(rig.with_name("props.blend")), {bpy.data.meshes.new("Prop")})
    bpy.data.meshes.remove(bpy.data.meshes["Prop"])
    with bpy.data.libraries.load(str(rig.with_name("props.blend")), link=True, relative=True) as (_, linked):
        linked.meshes = ["Prop"]
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Prop", linked.meshes[0]))
    folder, _ = run(save(rig), outputs=("blend",))
    (tmp_path / "far" / "away").mkdir(parents=True)
    bpy.ops.wm.open_mainfile(filepath=str((folder / "a#.blend").rename(tmp_path / "far" / "away" / "a.blend")))
    assert tuple(bpy.data.images["skin.png"].size) == (4, 2)
    assert not bpy.data.meshes["Prop"].is_missing


def test_a_rigs_scripts_are_not_run(run, face, tmp_path):
    text = bpy.data.texts.new("rig_ui.py")
    text.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    text.use_module = True
    _, result = run(save(tmp_path / "rig.blend"), outputs=("blend",))
    assert not (tmp_path / "ran").exists()
    assert any("scripts" in note for note in result.notes)


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_an_exported_rig_is_lit_and_framed_though_it_brings_a_dim_lamp_and_a_stray_camera(run, face, tmp_path, suffix):
    bpy.ops.object.camera_add(location=(0, 0, -5))
    bpy.ops.object.light_add(location=(0, -3, 0))
    rig = tmp_path / f"rig{suffix}"
    if suffix == ".glb":
        bpy.ops.export_scene.gltf(filepath=str(rig), export_cameras=True, export_lights=True, export_morph_normal=False)
    else:
        bpy.ops.export_scene.fbx(filepath=str(rig), use_mesh_modifiers=False, bake_anim=False)
    folder, _ = run(rig, outputs=("frames",), frames=range(1, 2))
    picture = pixels(folder / "a#-frames" / "0001.png")
    assert bpy.context.scene.render.engine == "CYCLES"
    assert picture[12:18, 13:19].mean() > 1.8 * picture[0, 0].mean()


@pytest.mark.parametrize(("scale", "turn", "travel"), [(1, (0, 0, 0), 0), (100, (1.2, 0.4, 2.5), 0), (1, (0, 0, 0), 3)])
def test_the_head_stays_large_and_in_frame_at_any_size_turn_and_travel(scene, face, scale, turn, travel):
    rig, scene.frame_end, scene.render.resolution_x = face.parent, 48, 1080
    rig.scale, rig.rotation_euler = (scale,) * 3, turn
    neck = rig.pose.bones["neck"]
    neck.rotation_mode = "XYZ"
    for frame, share in ((1, 0), (48, 1)):
        rig.location.x, neck.rotation_euler.z = share * travel, 0.4 * share
        rig.keyframe_insert("location", frame=frame)
        neck.keyframe_insert("rotation_euler", frame=frame)
    stage_face(face, scene, composed=False)
    for frame in (1, 8, 24, 48):
        scene.frame_set(frame)
        picture = seen(scene, face)[:, :2]
        assert 0 < picture.min() < picture.max() < 1
        assert np.ptp(picture[:, 1]) > 0.4
    nose = face.matrix_world.to_quaternion() @ Vector((0, -1, 0))
    assert scene.camera.matrix_world.col[2].xyz.dot(nose) > 0.99


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"frames": range(40, 50)}, "covers frames 1-13"),
        ({"face": "Nobody"}, 'no object called "Nobody"'),
        ({"rig": Path("absent.glb")}, "no rig at absent.glb"),
    ],
)
def test_a_job_that_cannot_be_done_says_why_and_writes_nothing(run, tmp_path, fields, message):
    with pytest.raises(FaceDynamicsError, match=message):
        run(**fields)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx"])
def test_a_damaged_rig_is_a_named_error(run, tmp_path, suffix):
    rig = tmp_path / f"broken{suffix}"
    rig.write_bytes(b"not a rig at all")
    with pytest.raises(FaceDynamicsError, match="broken"):
        run(rig)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux renders through EGL")
def test_an_engine_that_needs_egl_is_refused_where_there_is_no_driver(take, tmp_path):
    program = "import sys; from face_dynamics.cli import main; sys.exit(main(sys.argv[1:]))"
    command = [sys.executable, "-c", program, "render", "sample", take, "-o", "out", "--engine", "eevee"]
    no_driver = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "absent.json")}
    done = subprocess.run(command, cwd=tmp_path, env=no_driver, capture_output=True, text=True, timeout=100)
    assert done.returncode == 1
    assert "needs EGL" in done.stdout + done.stderr


def test_the_sample_script_renders_with_the_installed_extension(blender, extension_zip, take, tmp_path):
    (tmp_path / "profile").mkdir()
    options = {"env": os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")}, "check": True, "timeout": 200}
    subprocess.run([blender, "-c", "extension", "install-file", "-r", "user_default", "-e", extension_zip], **options)
    script = ["--python-exit-code", "1", "--python", ROOT / "samples" / "render_take.py"]
    subprocess.run([blender, "--background", *script, "--", "sample", take, tmp_path / "out", "3", "4"], **options)
    with av.open(str(tmp_path / "out" / "line.mp4")) as movie:
        assert [frame.width for frame in movie.decode(video=0)] == [320, 320]
