import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import av
import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from PIL import Image
from support.processes import PATIENCE
from support.rendered import heard, needs_audio, save, write_tone

from face_dynamics.core.batch.job import OUTPUTS
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.face_dynamics_addon.rendering.framing import frame_and_light
from face_dynamics.face_dynamics_addon.rendering.studio import set_up_studio
from face_dynamics.face_dynamics_addon.scene.node_trees import shader_of
from face_dynamics.face_dynamics_addon.scene.sounds import add_sound, strips_of
from face_dynamics.face_dynamics_addon.simulation.staleness import is_stale

ROOT = Path(__file__).parents[3]


@pytest.fixture
def composed(scene, face):
    """The sample head's scene, with a camera, lights and an engine of its own."""
    scene.render.engine, scene.cycles.use_denoising = "CYCLES", False
    set_up_studio(scene, np.array([(-0.1, -0.1, 0), (0.1, 0.1, 0.25)]))
    return scene


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"), float)


def seen(scene, face):
    """(n, 3): where some of the evaluated face's vertices are in the picture."""
    shown = face.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = [shown.matrix_world @ vertex.co for vertex in shown.data.vertices[:][::20] if vertex.co.z > 0.06]
    return np.array([world_to_camera_view(scene, scene.camera, point) for point in points])


@pytest.mark.slow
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
    assert not is_stale(bpy.data.objects["Face"], bpy.context.scene)


@needs_audio
def test_the_video_has_the_takes_audio_and_the_scenes_from_the_first_chosen_frame(run, composed, take, tmp_path):
    write_tone(take.with_suffix(".wav"), [8])
    add_sound(composed, write_tone(tmp_path / "music.wav", [2]), "Music", 9)
    add_sound(composed, write_tone(tmp_path / "muted.wav", range(24)), "Muted", 1)
    strips_of(composed)["Muted"].mute = True
    folder, _ = run(save(tmp_path / "rig.blend"), outputs=("blend", "mp4"), frames=range(7, 13))
    assert heard(folder / "a#.mp4") == [2, 4]


def test_without_chosen_frames_the_range_is_the_takes_and_nothing_renders(run):
    _, result = run(outputs=("blend",), frames=None)
    assert (result.frames, bpy.context.scene.frame_end, result.thumbnail) == (13, 13, None)
    assert "render" not in result.seconds


def test_a_composed_scene_keeps_its_camera_lights_and_engine(run, composed, scene, tmp_path):
    scene.cycles.max_bounces, scene.render.pixel_aspect_x = 3, 2
    scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage = 62, 42, 50
    for light in bpy.data.lights:
        light.color = (0, 1, 0)
    names = set(scene.objects.keys())
    folder, _ = run(save(tmp_path / "rig.blend"), outputs=("mp4", "frames"), size=None)
    picture = pixels(folder / "a#-frames" / "0007.png")
    assert picture.shape == (22, 32, 3)
    with av.open(str(folder / "a#.mp4")) as movie:
        assert movie.streams.video[0].sample_aspect_ratio == 2
    assert picture[11, 16, 1] > 2 * picture[11, 16, 0]
    assert (set(bpy.context.scene.objects.keys()), bpy.context.scene.cycles.max_bounces) == (names, 3)


@pytest.mark.parametrize(("sky", "suns"), [(1, 0), (0.05, 2)])
def test_a_composed_scene_with_no_lamps_gets_suns_only_if_its_world_is_dark(run, composed, tmp_path, sky, suns):
    bpy.data.batch_remove([obj for obj in composed.objects if obj.type == "LIGHT"])
    shader_of(composed.world, "BACKGROUND").inputs["Color"].default_value = (sky, sky, sky, 1)
    _, result = run(save(tmp_path / "rig.blend"), outputs=("blend",))
    assert sum(obj.type == "LIGHT" for obj in bpy.context.scene.objects) == suns
    assert any("suns" in note for note in result.notes) == bool(suns)


def add_compositor(scene, passes):
    """It inverts the picture, and also writes it into a folder."""
    if bpy.app.version >= (5, 0, 0):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Grade", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        end, writer = tree.nodes.new("NodeGroupOutput"), tree.nodes.new("CompositorNodeOutputFile")
        writer.directory = str(passes)
        writer.file_output_items.new("RGBA", "Image")
    else:
        scene.use_nodes = True
        tree = scene.node_tree
        tree.nodes.clear()
        end, writer = tree.nodes.new("CompositorNodeComposite"), tree.nodes.new("CompositorNodeOutputFile")
        writer.base_path = str(passes)
    layers, invert = tree.nodes.new("CompositorNodeRLayers"), tree.nodes.new("CompositorNodeInvert")
    tree.links.new(layers.outputs[0], invert.inputs["Color"])
    for node in (end, writer):
        tree.links.new(invert.outputs[0], node.inputs[0])


def test_the_compositor_runs_but_writes_no_files_of_its_own(run, composed, tmp_path):
    add_compositor(composed, tmp_path / "passes")
    folder, result = run(save(tmp_path / "rig.blend"), outputs=("frames",), frames=range(1, 2))
    assert pixels(folder / "a#-frames" / "0001.png")[0, 0].min() > 150, "the dark backdrop is inverted"
    assert not (tmp_path / "passes").exists()
    assert any("File Output" in note for note in result.notes)


def test_freestyle_scripts_are_not_run(run, composed, tmp_path):
    composed.render.use_freestyle, settings = True, composed.view_layers[0].freestyle_settings
    settings.mode, module = "SCRIPT", settings.modules.new()
    module.script = bpy.data.texts.new("lines.py")
    module.script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    _, result = run(save(tmp_path / "rig.blend"), outputs=("frames",), frames=range(1, 2))
    assert not (tmp_path / "ran").exists()
    assert any("Freestyle" in note for note in result.notes)


def test_the_face_is_filmed_over_a_reference_in_the_sequencer_whatever_the_scenes_format(run, composed, tmp_path):
    Image.new("RGB", (32, 32)).save(tmp_path / "reference.png")
    composed.sequence_editor_create()
    strips_of(composed).new_image("Reference", str(tmp_path / "reference.png"), 1, 7)
    composed.render.image_settings.color_mode, composed.render.image_settings.color_depth = "BW", "16"
    folder, result = run(save(tmp_path / "rig.blend"), outputs=("frames",), frames=range(7, 8))
    thumbnail = pixels(folder / result.thumbnail)
    assert 0 < thumbnail[0, 0, 0] < thumbnail[16, 16, 0] < 255


def test_a_job_says_which_of_two_faces_it_chose(run, face, tmp_path):
    bpy.ops.face_dynamics.add_sample_head()
    rig = save(tmp_path / "rig.blend")
    assert any('plays on "Face.001", not "Face"' in note for note in run(rig, outputs=("blend",))[1].notes)
    assert not any("plays on" in note for note in run(rig, "named", outputs=("blend",), face="Face")[1].notes)
    played = [bpy.data.objects[name].data.shape_keys.key_blocks["jawOpen"].value for name in ("Face", "Face.001")]
    assert played == pytest.approx([0.5, 0], abs=1e-3)


def test_a_character_inside_a_collection_instance_is_explained(run, scene, face, tmp_path):
    instance = bpy.data.objects.new("Hero", None)
    instance.instance_type, instance.instance_collection = "COLLECTION", face.users_collection[0]
    scene.collection.children.unlink(instance.instance_collection)
    scene.collection.objects.link(instance)
    with pytest.raises(FaceDynamicsError, match="inside a collection instance"):
        run(save(tmp_path / "rig.blend"))


def test_frames_of_an_earlier_attempt_serve_until_a_texture_tile_changes(run, face, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "skin.1001.png")
    image = bpy.data.images.load(str(tmp_path / "skin.1001.png"))
    image.source, image.use_fake_user = "TILED", True
    job = {"rig": save(tmp_path / "rig.blend"), "outputs": ("mp4",), "stills": tmp_path / "stills"}
    assert run(name="first", **job)[1].seconds["render"] > 0
    assert run(name="second", **job)[1].seconds["render"] == 0
    Image.new("RGB", (4, 4), "red").save(tmp_path / "skin.1001.png")
    assert run(name="third", **job)[1].seconds["render"] > 0


def test_a_rigs_scripts_are_not_run(run, face, tmp_path):
    text = bpy.data.texts.new("rig_ui.py")
    text.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    text.use_module = True
    _, result = run(save(tmp_path / "rig.blend"), outputs=("blend",))
    assert not (tmp_path / "ran").exists()
    assert any("scripts" in note for note in result.notes)


@pytest.mark.slow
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
    frame_and_light(face, scene, has_own_camera=False)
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
        ({"face": "Nobody"}, 'no character called "Nobody"'),
        ({"rig": Path("absent.glb")}, "no rig at absent.glb"),
    ],
)
def test_a_job_that_cannot_be_done_says_why_and_writes_nothing(run, tmp_path, fields, message):
    with pytest.raises(FaceDynamicsError, match=message):
        run(**fields)
    assert not list((tmp_path / "out {#}").iterdir())


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx"])
def test_a_damaged_rig_is_a_named_error(run, tmp_path, suffix):
    rig = tmp_path / f"broken{suffix}"
    rig.write_bytes(b"not a rig at all")
    with pytest.raises(FaceDynamicsError, match="broken"):
        run(rig)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux renders through EGL")
def test_with_no_egl_driver_scenes_that_need_one_are_refused_and_others_render(composed, take, tmp_path):
    composed.render.compositor_device, composed.cycles.samples = "GPU", 1
    add_compositor(composed, tmp_path / "passes")
    save(tmp_path / "cycles.blend")
    (bpy.ops.object.grease_pencil_add if bpy.app.version >= (4, 3, 0) else bpy.ops.object.gpencil_add)(type="MONKEY")
    save(tmp_path / "pencil.blend")
    composed.render.engine = "BLENDER_WORKBENCH"
    save(tmp_path / "workbench.blend")
    jobs = ['rig = "cycles.blend"', 'rig = "pencil.blend"', 'rig = "workbench.blend"', 'engine = "eevee"']
    text = 'version = 1\nrig = "sample"\nsize = "16x16"\nframes = "1-1"\nsimulate = false\n'
    (tmp_path / "jobs.toml").write_text(text + "".join(f'[[jobs]]\ntake = "{take.name}"\n{job}\n' for job in jobs))
    program = "import sys; from face_dynamics.cli import main; sys.exit(main(sys.argv[1:]))"
    command = [sys.executable, "-c", program, "render", "jobs.toml", "-o", "out"]
    no_driver = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "absent.json")}
    assert subprocess.run(command, cwd=tmp_path, env=no_driver, timeout=PATIENCE).returncode == 1
    cycles, *others = json.loads((tmp_path / "out" / "report.json").read_text())["jobs"]
    assert cycles["status"] == "done"
    for job, cause in zip(others, ("Grease Pencil", "workbench", "eevee"), strict=True):
        assert cause in job["error"] and "needs EGL" in job["error"]


def test_the_sample_script_renders_a_denoised_scene_with_any_build(blender, extension_zip, take, tmp_path):
    (tmp_path / "profile").mkdir()
    options = {
        "env": os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")},
        "check": True,
        "timeout": PATIENCE,
    }
    subprocess.run([blender, "-c", "extension", "install-file", "-r", "user_default", "-e", extension_zip], **options)
    rig = tmp_path / "rig.blend"
    setup = "import bpy; scene = bpy.context.scene; bpy.ops.face_dynamics.add_sample_head(); "
    setup += "scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = 'CYCLES', 1, True; "
    setup += f"bpy.ops.wm.save_as_mainfile(filepath={str(rig)!r})"
    subprocess.run([blender, "--background", "--python-exit-code", "1", "--python-expr", setup], **options)
    script = ["--python-exit-code", "1", "--python", ROOT / "samples" / "render_take.py"]
    subprocess.run([blender, "--background", *script, "--", rig, take, tmp_path / "out", "3", "4"], **options)
    with av.open(str(tmp_path / "out" / "line.mp4")) as movie:
        assert [frame.width for frame in movie.decode(video=0)] == [320, 320]
