"""Analyze reads units from the skin where no key names them: unnamed keys, caches and bones."""

import struct

import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.baking import activate, blocks, key, vertices
from support.heat_maps import HOLD, PEAK, heat, strongest, units

from face_dynamics.face_dynamics_addon.scene.character import character_meshes

ops = bpy.ops.face_dynamics


def test_keys_with_other_names_are_read_from_their_shapes(smiling):
    bpy.data.batch_remove(character_meshes(smiling))
    for number, block in enumerate(blocks(smiling)[1:]):
        block.name = f"Key {number}"
    ops.analyze()
    assert strongest(smiling) == 12
    assert (
        units(smiling).intensity_of(12, "Left")[PEAK - 1] > 3 > 1 > units(smiling).intensity_of(12, "Right")[PEAK - 1]
    )


def bare_copy(face):
    copy = bpy.data.objects.new("Scan", face.data.copy())
    copy.shape_key_clear()
    bpy.data.batch_remove(list(bpy.context.scene.objects))
    bpy.context.scene.collection.objects.link(copy)
    bpy.context.view_layer.update()
    return activate(copy)


@pytest.mark.slow
def test_a_mesh_cache_is_read_with_the_heads_motion_taken_out(smiling, tmp_path):
    for modifier in smiling.modifiers:
        modifier.show_viewport = False
    turns = Rotation.from_rotvec(np.outer(np.linspace(0, 0.6, 30), (0.4, 0.2, 1))).as_matrix()
    cached = vertices(smiling, range(1, 31)) @ turns + np.linspace(0, 0.3, 30)[:, None, None]
    header = struct.pack("<12siiffi", b"POINTCACHE2", 1, cached.shape[1], 0, 1, len(cached))
    (tmp_path / "face.pc2").write_bytes(header + cached.astype("<f4").tobytes())
    scan = bare_copy(smiling)
    cache = scan.modifiers.new("Cache", "MESH_CACHE")
    cache.cache_format, cache.filepath, cache.frame_start = "PC2", str(tmp_path / "face.pc2"), 1
    ops.analyze()
    assert strongest(scan) == 12
    assert np.nanmax(units(scan).intensity[-3:]) < 0.3
    assert heat(PEAK)[1].max() > 0.8 > 0.1 > heat(30)[1].max()
    with pytest.raises(RuntimeError, match="only shape keys can be simulated"):
        ops.use_as_source()


@pytest.mark.slow
def test_a_bone_that_raises_the_brows_is_read_as_a_brow_raiser(face, scene):
    scene.frame_end = 30
    lift = np.array(
        [up.co.z - rest.co.z for rest, up in zip(blocks(face)[0].data, blocks(face)["browInnerUp"].data, strict=True)]
    )
    scan = bare_copy(face)
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Skull").tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    brow, skull = scan.vertex_groups.new(name="Bone"), scan.vertex_groups.new(name="Skull")
    for vertex, share in enumerate((lift / lift.max()).clip(0).tolist()):
        brow.add([vertex], share, "REPLACE")
        skull.add([vertex], 1 - share, "REPLACE")
    scan.modifiers.new("Armature", "ARMATURE").object = rig
    for frame, value in HOLD.items():
        rig.pose.bones["Bone"].location.y = value * lift.max()
        rig.pose.bones["Bone"].keyframe_insert("location", frame=frame)
    activate(scan)
    ops.analyze()
    assert strongest(scan) == 1


def hang_the_throat_from_the_neck(face):
    """Skin the face to a head bone that turns, and what lies under its jaw to a neck bone that does not."""
    face.modifiers.clear()
    face.vertex_groups.clear()
    face.parent = None
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("Neck", "Brow"):
        rig.data.edit_bones.new(name).tail = (0, 0, 1)
    rig.data.edit_bones["Brow"].parent = rig.data.edit_bones["Bone"]
    bpy.ops.object.mode_set(mode="OBJECT")
    points = np.array([vertex.co for vertex in face.data.vertices])
    throat = (((points - points[points[:, 1].argmin()]) @ (0, 0.5, -0.87) - 0.08) / 0.01).clip(0, 1)
    lift = np.array([up.co.z for up in blocks(face)["browInnerUp"].data]) - points[:, 2]
    brow = (lift / lift.max()).clip(0) * (1 - throat)
    for name, shares in {"Bone": 1 - throat - brow, "Neck": throat, "Brow": brow}.items():
        group = face.vertex_groups.new(name=name)
        for vertex, share in enumerate(shares.tolist()):
            group.add([vertex], share, "REPLACE")
    face.modifiers.new("Armature", "ARMATURE").object = rig
    skull = rig.pose.bones["Bone"]
    skull.rotation_mode = "XYZ"
    for frame, skull.rotation_euler.y in {1: 0, PEAK: 0.5}.items():
        skull.keyframe_insert("rotation_euler", frame=frame)
    activate(face)
    return rig.pose.bones["Brow"], lift.max()


def test_a_head_that_turns_on_its_neck_is_no_expression(face, scene):
    scene.frame_end = 30
    hang_the_throat_from_the_neck(face)
    with pytest.raises(RuntimeError, match="Nothing moves"):
        ops.analyze()


@pytest.mark.slow
def test_a_bone_adds_its_unit_to_a_take_and_leaves_the_takes_gaps_empty(face, scene, tmp_path):
    scene.frame_end = 25
    rows = [f"{row / 24},{'' if 18 <= row < 22 else row / 24}" for row in range(25)]
    (tmp_path / "jaw.csv").write_text("\n".join(["time,jawOpen", *rows]))
    ops.import_take(filepath=str(tmp_path / "jaw.csv"))
    brow, lift = hang_the_throat_from_the_neck(face)
    for frame, value in HOLD.items():
        brow.location.y = value * lift
        brow.keyframe_insert("location", frame=frame)
    ops.analyze()
    assert units(face).presence_of(1)[PEAK - 1] == 1
    assert np.isnan(units(face).intensity_of(12)).all()
    assert np.flatnonzero(np.isnan(units(face).intensity_of(26))).tolist() == list(range(18, 22))


def pop_in(part, scale):
    for frame, part.scale in {2: scale, 5: (1, 1, 1)}.items():
        part.keyframe_insert("scale", frame=frame)


@pytest.mark.slow
@pytest.mark.parametrize("frame", [1, 30])
@pytest.mark.parametrize(
    ("part", "scale"),
    [
        ("rig", (0, 0, 0)),
        ("rig", (1, 0, 1)),
        ("rig", (-1, 1, 1)),
        ("face", (0, 0, 0)),
        ("head", (0, 0, 0)),
        ("head", (1, 1, 0)),
        ("head", (1e-6, 1e-6, 1e-6)),
    ],
)
def test_a_head_that_pops_in_has_the_units_and_the_legend_of_one_that_does_not(smiling, scene, part, scale, frame):
    ops.analyze()
    expected, legend = units(smiling).intensity, np.array(scene.objects["Face Heat Legend"].matrix_world)
    pop_in({"rig": smiling.parent, "face": smiling, "head": smiling.parent.pose.bones["head"]}[part], scale)
    scene.frame_set(frame)
    ops.analyze()
    assert scene.frame_current == frame
    np.testing.assert_allclose(units(smiling).intensity, expected, atol=1e-3)
    assert heat(PEAK)[1].max() > 0.8
    assert np.abs(scene.objects["Face Heat Legend"].matrix_world) == pytest.approx(np.abs(legend), abs=0.01)


def test_a_head_that_is_scaled_to_nothing_throughout_has_the_units_of_its_keys(smiling):
    smiling.parent.scale = 0, 0, 0
    ops.analyze()
    assert strongest(smiling) == 12


@pytest.mark.slow
@pytest.mark.parametrize("scale", [(0, 0, 0), (1, 0, 1)])
def test_bones_are_read_once_the_head_has_a_shape_and_are_unmeasured_before(face, scene, scale):
    scene.frame_end = 30
    brow, lift = hang_the_throat_from_the_neck(face)
    for frame, value in HOLD.items():
        brow.location.y = value * lift
        brow.keyframe_insert("location", frame=frame)
    pop_in(brow.parent, scale)
    ops.analyze()
    assert strongest(face) == 1
    assert np.isnan(units(face).intensity[:2]).all()
    assert np.nanmax(units(face).intensity[2:5]) < 0.5
    assert heat(PEAK)[1].max() > 0.8


def test_a_mesh_that_is_no_face_gets_forces_and_empty_units(scene):
    scene.frame_end = 30
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.1)
    ball = bpy.context.object
    ops.add_muscle(name="Pull", location=(0, -0.1, 0), pull=(0.01, 0, 0), radius=0.03)
    key(ball, "Pull", HOLD)
    ops.analyze()
    assert heat(PEAK)[1].max() > 0.8
    assert np.isnan(units(ball).intensity).all()
