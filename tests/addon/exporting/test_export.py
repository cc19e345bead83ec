import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.baking import FRAMES, activate, add_cube, bake, blocks, key, sliders, vertices
from support.clip_files import Gltf

from face_dynamics.face_dynamics_addon.bakes import bake_record, baking
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import character_meshes
from face_dynamics.face_dynamics_addon.simulation import staleness

ops = bpy.ops.face_dynamics
SMILE = 0.5 + np.sin(FRAMES)  # below 0 and above 1
JAW = np.linspace(0, 1, len(FRAMES)) ** 2


def pass_as_current(face):
    """Export would replace a made-up bake with a simulated one."""
    baking.set_made_from(face, staleness.source_fingerprint(face, bpy.context.scene))


@pytest.fixture
def baked(face, scene):
    """The sample head, subdivided and nodding, with known curves as its bake."""
    scene.frame_start, scene.frame_end = FRAMES[0], FRAMES[-1]
    for block in blocks(face)[1:]:  # Each key takes time to export.
        if block.name not in {"jawOpen", "mouthSmileLeft"}:
            for obj in (*character_meshes(face), face):
                if obj.data.shape_keys and block.name in blocks(obj):
                    blocks(obj)[block.name].driver_remove("value")
                    obj.shape_key_remove(blocks(obj)[block.name])
    face.modifiers.new("Subdivision", "SUBSURF")
    blocks(face)["mouthSmileLeft"].slider_min, blocks(face)["mouthSmileLeft"].slider_max = -1, 2
    key(face, "jawOpen", {1: 1, 40: 0})
    bone = face.parent.pose.bones[0]
    for frame, x in {1: 0, 40: 0.5}.items():
        bone.rotation_quaternion.x = x
        bone.keyframe_insert("rotation_quaternion", frame=frame)
    baking.write_bake(face, np.array(FRAMES), {face: {"mouthSmileLeft": SMILE, "jawOpen": JAW}}, {})
    pass_as_current(face)
    return face


def jaw_followers(face):
    found = [obj.name for obj in character_meshes(face) if obj.data.shape_keys and "jawOpen" in blocks(obj)]
    assert found
    return found


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clip.glb", "clip.gltf"])
def test_gltf_holds_the_character_and_the_baked_weights_in_one_animation(baked, scene, tmp_path, name):
    bpy.ops.mesh.primitive_cube_add(location=(4, 0, 0))
    bpy.context.object.keyframe_insert("location")
    activate(baked)
    ops.export_clip(filepath=str(tmp_path / name), unclamped=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    file = Gltf(tmp_path / name)
    assert {name for name, node in file.nodes.items() if "mesh" in node} == {obj.name for obj in baked.parent.children}
    assert_allclose(file.weights(baked.name, "mouthSmileLeft"), SMILE, atol=1e-5)
    for mesh in (baked.name, *jaw_followers(baked)):
        assert_allclose(file.weights(mesh, "jawOpen"), JAW, atol=1e-5)
    times, turns = file.channel(baked.parent.pose.bones[0].name, "rotation")
    assert_allclose(times, np.arange(len(FRAMES)) / scene.render.fps, atol=1e-6)
    assert np.ptp(turns, axis=0).max() > 0.02


def test_fbx_comes_back_with_the_baked_weights_in_one_take(baked, tmp_path):
    name, followers = baked.name, jaw_followers(baked)
    ops.export_clip(filepath=str(tmp_path / "clip"), file_format="FBX", unclamped=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "clip.fbx"), anim_offset=0)
    curve = actions.value_curves(actions.playing(bpy.data.objects[name].data.shape_keys))["mouthSmileLeft"]
    first = int(curve.range()[0])
    assert_allclose(actions.read_points(curve)[:, 1], SMILE, atol=1e-4)
    for mesh in (name, *followers):
        assert_allclose(sliders(bpy.data.objects[mesh], range(first, first + 12))["jawOpen"], JAW, atol=1e-4)
    assert (tmp_path / "clip.fbx").read_bytes().count(b"\x00\x01AnimStack") == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clip.glb", "clip.fbx"])
def test_exporting_leaves_the_workspace_as_it_was(baked, scene, tmp_path, name):
    ops.edit_source()
    activate(baked.parent)
    bpy.ops.object.mode_set(mode="POSE")
    scene.frame_set(7, subframe=0.5)

    def state():
        data = [items.keys() for items in (bpy.data.collections, bpy.data.actions, bpy.data.meshes)]
        pose = [block.value for block in blocks(baked)]
        return bpy.context.mode, bpy.context.object, bpy.context.selected_objects, scene.frame_float, data, pose

    before = state()
    ops.export_clip(filepath=str(tmp_path / name))
    assert state() == before and not bake_record.is_baked(baked)


def test_the_bake_is_exported_while_the_source_shows_and_the_rig_is_hidden(baked, tmp_path):
    ops.edit_source()
    baked.parent.hide_set(True)
    ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    file = Gltf(tmp_path / "clip.glb")
    assert_allclose(file.weights(baked.name, "jawOpen"), JAW, atol=1e-5)
    assert np.ptp(file.channel(baked.parent.pose.bones[0].name, "rotation")[1], axis=0).max() > 0.02


def test_keys_with_a_vertex_group_or_a_relative_key_export_as_they_act(scene, tmp_path):
    cube = add_cube("Masked", "Stacked")
    cube.vertex_groups.new(name="Left").add([0], 0.25, "REPLACE")
    blocks(cube)["Masked"].vertex_group = "Left"
    blocks(cube)["Stacked"].relative_key = blocks(cube)["Masked"]
    key(cube, "Masked", {1: 0, 6: 1})
    key(cube, "Stacked", {4: 0, 9: 0.5})
    scene.frame_end = FRAMES[-1]
    bake(cube)
    pass_as_current(cube)
    played = vertices(cube)
    ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    assert len(bpy.data.meshes) == len(bpy.data.shape_keys) == 1 and blocks(cube)["Masked"].vertex_group == "Left"
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "clip.glb"))
    imported = vertices(bpy.data.objects["Cube"], range(len(FRAMES)))
    assert np.linalg.norm(imported[:, :, None] - played[:, None], axis=-1).min(axis=-1).max() < 1e-4


@pytest.mark.parametrize(("name", "cause"), [("clip.blend", "End the name in"), ("none/clip.glb", "Cannot write")])
def test_a_bad_path_is_refused_and_no_file_is_touched(baked, tmp_path, name, cause):
    (tmp_path / "clip.blend").write_text("mine")
    with pytest.raises(RuntimeError, match=cause):
        ops.export_clip(filepath=str(tmp_path / name))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
