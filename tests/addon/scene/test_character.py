"""Which mesh is taken for the face, and that the rest of a head goes along with it."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support.figure import FRAMES, GAZE, SIGHTS, Figure, animate
from support.posed import TURNS, carried_by, import_motion, points_at
from support.taking import load, read_csv, write_csv, yawed

from face_dynamics.core.channels import CHANNELS
from face_dynamics.face_dynamics_addon.scene.character import character_meshes, find_face

ops = bpy.ops.face_dynamics


def chosen(obj):
    bpy.context.view_layer.objects.active = obj
    bpy.context.view_layer.update()
    return find_face(bpy.context)


def add_box(name, centre, sides, parent=None, keys=()):
    bpy.ops.mesh.primitive_cube_add(size=1)
    obj = bpy.context.object
    obj.data.transform(Matrix.LocRotScale(centre, None, sides))
    obj.name, obj.parent = name, parent
    for key in ("Basis", *keys) if keys else ():
        obj.shape_key_add(name=key, from_mix=False).value = 0
    return obj


def add_empty(name, parent=None):
    obj = bpy.data.objects.new(name, None)
    bpy.context.collection.objects.link(obj)
    obj.parent = parent
    return obj


def rename_all(objects):
    for obj in objects:
        obj.name = "Mesh"


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("kept", [None, 0, 3])
def test_the_selected_face_is_the_face_however_few_keys_it_has(face, named, kept):
    if kept is not None:
        for key in list(face.data.shape_keys.key_blocks)[:kept:-1]:
            face.shape_key_remove(key)
    if not named:
        rename_all(face.parent.children)
    assert chosen(face) == face


@pytest.mark.parametrize("named", [True, False])
def test_any_part_leads_to_the_face_though_it_is_larger_or_lists_more_keys(face, named):
    rig, names = face.parent, [*face.data.shape_keys.key_blocks.keys()[1:], "mouthGrin", "browWiggle"]
    add_box("Hair", (0, 0.02, 0.05), (0.3, 0.3, 0.5), rig, names)
    add_box("Body", (0, 0, -0.8), (1.6, 0.3, 1.6), rig, names)
    if not named:
        rename_all(rig.children)
    assert {chosen(obj) for obj in (rig, *rig.children)} == {face}


def test_the_parts_of_a_head_with_no_keys_lead_to_it(face):
    face.shape_key_clear()
    assert {chosen(obj) for obj in (face.parent, *face.parent.children)} == {face}


def test_muscles_on_the_body_do_not_take_the_faces_place(face):
    body = add_box("Body", (0, 0, -0.8), (1.6, 0.3, 1.6), face.parent, ["Flex"])
    body.data.face_dynamics_muscles.add().key = "Flex"
    assert (chosen(face), chosen(body)) == (face, body)


def take_apart(face, layout):
    """The sample head with hair, and with its meshes held in some other way than by skin weights."""
    rig = face.parent
    parts = [obj for obj in rig.children if obj != face]
    parts.append(add_box("Cube", (0, 0.03, 0.08), (0.22, 0.22, 0.4)))
    for obj in parts if layout.startswith("skinned") else (face, *parts):
        obj.modifiers.clear()
        obj.parent = None
    group = add_empty("group")
    if layout == "skinned, parts on the face":
        for obj in parts:
            obj.parent = face
    elif layout == "skinned, parts on the armature":
        for obj in parts:
            obj.parent = rig
    elif layout == "an empty each":
        for obj in (face, *parts):
            obj.parent = add_empty("head" if obj == face else "node", group)
    elif layout == "beside a body":
        for obj in (face, *parts):
            obj.parent = group
    elif layout == "under the hair":
        for obj in (face, *parts[:-1]):
            obj.parent = parts[-1]
    elif layout == "on a neck":
        face.parent = add_empty("head", add_empty("neck"))
    elif layout == "constrained":
        for obj in parts:
            obj.constraints.new("CHILD_OF").target = face
    if not layout.startswith("skinned"):
        bpy.data.objects.remove(rig)
    for number, obj in enumerate(parts[:2] if layout != "constrained" else ()):
        placing = Matrix.LocRotScale((0.1, 0.2, -1), Matrix.Rotation(1, 3, "X"), (2, 2, 2))
        obj.data.transform(placing.inverted(), shape_keys=True)
        obj.data.update()
        obj.rotation_mode, obj.matrix_basis = ("QUATERNION", "ZXY")[number], placing
    body = add_box("Torso", (0, 0, -0.45), (0.5, 0.25, 0.8), group if layout == "beside a body" else None)
    others = [body, add_box("Microphone", (0, -0.25, 0.05), (0.04, 0.1, 0.04)), add_box("Room", (0, 0, 0), (4, 4, 4))]
    bpy.context.view_layer.objects.active = face
    bpy.context.view_layer.update()
    return parts, others


LAYOUTS = [
    "unparented", "an empty each", "beside a body", "under the hair", "on a neck", "constrained",
    "skinned, parts loose", "skinned, parts on the face", "skinned, parts on the armature",
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_head_takes_its_eyes_teeth_and_hair_along_and_nothing_else(face, scene, tmp_path, layout):
    skull = carried_by(face, "head")[::200]
    parts, others = take_apart(face, layout)

    def shown(frame):
        crown, held = points_at(face, frame)[skull], np.vstack([points_at(obj, frame)[::50] for obj in parts])
        return crown, np.linalg.norm(held[:, None] - crown, axis=2), [points_at(obj, frame) for obj in others]

    crown, gaps, still = shown(1)
    yaws = yawed([0, 30, -20])
    import_motion(tmp_path, TURNS)
    scene.frame_set(5)  # The second take is worked out while the first has turned everything.
    load(write_csv(tmp_path / "yaw.csv", np.arange(3) / 24, yaws, [[0, 0, 0.5], [0.03, 0, 0.5], [0, 0.02, 0.5]]),
         translation=True)  # fmt: skip
    for frame in (2, 3):
        now = shown(frame)
        assert np.abs(now[0] - crown).max() > 0.02
        np.testing.assert_allclose(now[1], gaps, atol=1e-5)
        np.testing.assert_allclose(now[2], still)
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    written = read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(abs(sum(written[f"q{x}"] * yaws[:, i] for i, x in enumerate("xyzw"))), 1, atol=1e-5)
    assert set(parts) <= set(character_meshes(face))


def test_a_loose_part_keeps_its_own_animation_and_gets_it_back(face, tmp_path):
    parts, _ = take_apart(face, "unparented")
    hair = parts[-1]
    animate(hair, 0, reach=0.1)
    before = [points_at(obj, 4) for obj in (face, hair)]
    import_motion(tmp_path, TURNS)
    after = [points_at(obj, 4) for obj in (face, hair)]
    gaps = [np.linalg.norm(skin[::500, None] - box, axis=2) for skin, box in (before, after)]
    np.testing.assert_allclose(*gaps, atol=1e-5)
    ops.remove_take(take="motion")
    np.testing.assert_allclose(points_at(hair, 4), before[1], atol=1e-6)


def test_a_loose_part_leads_to_its_face(face):
    take_apart(face, "an empty each")
    assert chosen(bpy.data.objects["Teeth"]) == face


def without_gaze_keys(figure):
    for obj in figure.meshes:
        for key in [key for key in obj.data.shape_keys.key_blocks if key.name.startswith("eyeLook")]:
            key.driver_remove("value")
            obj.shape_key_remove(key)


@pytest.mark.parametrize("skinned", [False, True])
def test_eyeballs_that_hang_from_nothing_look_about_in_a_turning_head(scene, tmp_path, skinned):
    figure = Figure()
    without_gaze_keys(figure)
    if not skinned:
        figure.face.modifiers.clear()
        bpy.data.objects.remove(figure.rig)
    else:
        figure.edit(lambda bones: [bones.remove(bones[name]) for name in ("eye.L", "eye.R")])
    bpy.data.batch_remove([obj for obj in figure.meshes if obj != figure.face])
    for side in "LR":
        ball = add_box(f"Eye.{side}", (0, 0, 0), (1, 1, 1))
        ball.data.clear_geometry()
        ball.data.from_pydata(figure.rest[side].tolist(), [], [(0, 1, 2)])
        figure.parts[side] = ball, slice(None)
    chosen(figure.face)
    import_motion(tmp_path, TURNS.inv(), GAZE[::-1])
    scene.frame_set(5)
    import_motion(tmp_path, TURNS, GAZE)
    figure.assert_eyes_look()
    ahead = FRAMES[~SIGHTS["L"].any(axis=1)]
    gaps = [np.linalg.norm(figure.points("L", at).mean(axis=0) - figure.points("head", at)[0]) for at in ahead]
    assert np.ptp(gaps) < 1e-5
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    written = read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(np.transpose([written[name] for name in CHANNELS]), GAZE, atol=1e-3)


def test_gaze_is_not_matched_by_an_eye_bone_that_carries_nothing(scene, tmp_path, capfd):
    figure = Figure()
    without_gaze_keys(figure)
    for obj in (obj for obj in figure.meshes if "eye.R" in obj.vertex_groups):
        obj.vertex_groups.remove(obj.vertex_groups["eye.R"])
    import_motion(tmp_path, weights=GAZE)
    assert "4 of 8 channels matched. No target: eyeLookDownRight" in capfd.readouterr().out
