"""Make Whole, judged by the evaluated meshes before and after."""

import bmesh
import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree
from support.bare_heads import channel_motions, motion, strip_keys
from support.rigs import world_points
from support.taking import load, write_csv

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.painting.strokes import Brush, Pointer
from face_dynamics.face_dynamics_addon import muscles, takes
from face_dynamics.face_dynamics_addon.half_faces import make_whole
from face_dynamics.face_dynamics_addon.painting import PaintSession
from face_dynamics.face_dynamics_addon.properties.takes import take_settings
from face_dynamics.face_dynamics_addon.scene.animation import actions, nla
from face_dynamics.face_dynamics_addon.scene.character import character_meshes, key_names

ops = bpy.ops.face_dynamics
FRAMES = (1, 4, 7, 10, 16)


def halve(face, keep_right_keys=False):
    """Cut away the right of each mesh of the head, and put it under a Mirror."""
    meshes = [face, *character_meshes(face)]
    for obj in meshes:
        for name in key_names(obj):
            if name.endswith("Right") and not keep_right_keys:
                block = obj.data.shape_keys.key_blocks[name]
                block.driver_remove("value")
                obj.shape_key_remove(block)
        mesh = bmesh.new()
        mesh.from_mesh(obj.data)
        bmesh.ops.delete(mesh, geom=[vertex for vertex in mesh.verts if vertex.co.x < -1e-5])
        mesh.to_mesh(obj.data)
        obj.modifiers.new("Mirror", "MIRROR").merge_threshold = 1e-4
        obj.modifiers.move(len(obj.modifiers) - 1, 0)
    bpy.context.view_layer.update()
    return meshes


def animate(obj, name, values, setting="value"):
    block = obj.data.shape_keys.key_blocks[name]
    for frame, value in values.items():
        setattr(block, setting, value)
        block.keyframe_insert(setting, frame=frame)


def played(*objects):
    """Each object's evaluated points at each frame."""
    found = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        found += [world_points(obj) for obj in objects]
    return found


def assert_same(before, after, within=2e-6):
    for old, new in zip(before, after, strict=True):
        np.testing.assert_allclose(new, old, atol=within, rtol=0)


def assert_same_surface(before, after, within=1e-4):
    """Away from the middle, where the sample's keys open the Mirror's seam. The head must face forward."""
    for old, new in zip(before, after, strict=True):
        for ours, theirs in ((old, new), (new, old)):
            assert KDTree(theirs).query(ours[np.abs(ours[:, 0]) > 0.002])[0].max() < within


def data_blocks():
    return [len(each) for each in (bpy.data.objects, bpy.data.meshes, bpy.data.scenes, bpy.data.shape_keys)]


@pytest.fixture
def half(scene):
    """A bumpy sheet from x = 0 to 1 under a Mirror, with animated keys that leave its edges alone."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=6, y_subdivisions=6, size=1)
    obj, random = bpy.context.object, np.random.default_rng(0)
    for vertex in obj.data.vertices:
        vertex.co += type(vertex.co)((0.5, 0.5, random.uniform(0.1, 0.2)))
    points = world_points(obj)
    obj.shape_key_add(name="Basis")
    for index, name in enumerate(("Bright", "Blink.L", "Smile_L", "Pout")):
        offsets = random.uniform(-0.03, 0.03, points.shape) * np.where(points < 0.01, (0, 0, 1), 1)
        obj.shape_key_add(name=name, from_mix=False).points.foreach_set("co", (points + offsets).ravel())
        animate(obj, name, {1: 0, 5 + 2 * index: 1, 16: 0.3})
    obj.modifiers.new("Mirror", "MIRROR")
    return obj


def assert_made_whole(obj, **options):
    before, blocks = played(obj), data_blocks()
    ops.make_whole(**options)
    assert not any(modifier.type == "MIRROR" for modifier in obj.modifiers)
    assert_same(before, played(obj))
    assert data_blocks() == blocks
    assert not obj.data.validate()


@pytest.mark.parametrize("split", ["AUTO", "NEVER"])
def test_keys_keep_their_order_settings_and_animation(half, split):
    blocks, names = half.data.shape_keys.key_blocks, key_names(half)
    blocks["Pout"].relative_key, blocks["Smile_L"].relative_key = blocks["Blink.L"], blocks["Pout"]
    blocks["Blink.L"].slider_min, blocks["Blink.L"].slider_max = -2, 0.8
    animate(half, "Smile_L", {1: False, 9: True, 12: False}, "mute")
    half.active_shape_key_index = 2
    assert_made_whole(half, split=split)
    assert key_names(half) == names + (["Blink.R", "Smile_R"] if split == "AUTO" else [])
    assert blocks["Pout"].relative_key.name == "Blink.L" and half.active_shape_key.name == "Blink.L"
    assert blocks.get("Blink.R", blocks["Blink.L"]).slider_min == -2


def test_keys_that_are_relative_to_each_other_play_the_same(half):
    blocks = half.data.shape_keys.key_blocks
    blocks["Pout"].relative_key, blocks["Blink.L"].relative_key = blocks["Blink.L"], blocks["Pout"]
    assert_made_whole(half)


def test_an_empty_twin_is_filled_whatever_its_number(half):
    half.data.shape_keys.key_blocks["Blink.L"].name = "A09_EyeBlinkLeft"
    half.shape_key_add(name="A10_EyeBlinkRight", from_mix=False)
    names = key_names(half)
    assert_made_whole(half)
    assert key_names(half) == [*names, "Smile_R"]
    half.data.shape_keys.animation_data_clear()
    half.data.shape_keys.key_blocks["A10_EyeBlinkRight"].value = 0
    moved, x = np.abs(motion(half, "A10_EyeBlinkRight")[:, 2]), world_points(half)[:, 0]
    assert moved[x < -0.3].max() > 0.02 and moved[x > 0.3].max() < 1e-6


def test_strips_and_drivers_in_and_out_play_the_same(half, scene):
    keys = half.data.shape_keys
    nla.push_down(keys, (1, 16))
    animate(half, "Blink.L", {1: 0.4, 16: -0.2})
    keys.animation_data.action_blend_type = "ADD"
    control, reader = (bpy.data.objects.new(name, None) for name in ("Control", "Reader"))
    for obj in (control, reader):
        scene.collection.objects.link(obj)
    for frame in (1, 16):
        control.location.x = frame / 16
        control.keyframe_insert("location", frame=frame)
    for curve, kind, owner, path in (
        (keys.key_blocks["Smile_L"].driver_add("value"), "OBJECT", control, "location.x"),
        (reader.driver_add("location", 2), "KEY", keys, 'key_blocks["Blink.L"].value'),
    ):
        curve.driver.type, target = "SUM", curve.driver.variables.new().targets[0]
        target.id_type, target.id, target.data_path = kind, owner, path
    assert_made_whole(half)
    scene.frame_set(7)
    assert reader.location.z == pytest.approx(keys.key_blocks["Blink.L"].value) and reader.location.z > 0.5


@pytest.mark.parametrize("case", ["two axes", "two modifiers", "no merge", "bisect", "flipped bisect", "object"])
def test_the_modifiers_options_are_followed(half, scene, case):
    modifier = half.modifiers["Mirror"]
    modifier.use_axis[1], modifier.use_mirror_merge = case == "two axes", case != "no merge"
    if case == "two modifiers":
        half.modifiers.new("Again", "MIRROR").use_axis = (False, True, False)
    if "bisect" in case or case == "object":
        modifier.mirror_object = plane = bpy.data.objects.new("Plane", None)
        scene.collection.objects.link(plane)
        plane.location, plane.rotation_euler, plane.scale = (-0.7, 0.2, 0), (0.2, 0.3, 0.4), (1, 2, 3)
    if "bisect" in case:
        plane.location, plane.rotation_euler = (0.42, 0, 0), (0, 0, 0)
        modifier.use_bisect_axis[0], modifier.use_bisect_flip_axis[0] = True, case == "flipped bisect"
        basis, *blocks = half.data.shape_keys.key_blocks
        for block in blocks:  # Motion across the plane would move the cut.
            for point, rest in zip(block.points, basis.points, strict=True):
                point.co.x = rest.co.x
    assert_made_whole(half)


def test_weights_flip_and_a_keys_vertex_group_still_masks_both_sides(half):
    left, _ = (half.vertex_groups.new(name=f"Lid.{side}") for side in "LR")
    for vertex in half.data.vertices:
        left.add([vertex.index], 0.2 + 0.7 * vertex.co.y, "REPLACE")
    for name in ("Pout", "Blink.L"):
        half.data.shape_keys.key_blocks[name].vertex_group = "Lid.L"
    for side, strength in (("L", 0.1), ("R", -0.3)):
        modifier = half.modifiers.new(side, "DISPLACE")
        modifier.vertex_group, modifier.strength, modifier.direction = f"Lid.{side}", strength, "Z"
    half.modifiers.new("Subdivision", "SUBSURF")
    assert_made_whole(half)


def test_uvs_materials_attributes_creases_and_normals_are_as_the_modifier_made_them(half):
    mesh, random = half.data, np.random.default_rng(1)
    half.modifiers["Mirror"].use_mirror_u, half.modifiers["Mirror"].offset_v = True, 0.25
    mesh.uv_layers.active = mesh.uv_layers.new(name="Second")
    for name in "AB":
        mesh.materials.append(bpy.data.materials.new(name))
    mesh.polygons.foreach_set("material_index", random.integers(0, 2, len(mesh.polygons)))
    for name, domain in (("crease_edge", "EDGE"), ("crease_vert", "POINT"), ("wet", "FACE"), ("dirt", "CORNER")):
        values = mesh.attributes.new(name, "FLOAT", domain).data
        values.foreach_set("value", random.random(len(values)))
    mesh.color_attributes.active_color = mesh.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
    mesh.shade_smooth()
    mesh.normals_split_custom_set_from_vertices(random.normal((0, 0, 1), 0.2, (len(mesh.vertices), 3)).tolist())

    def looks():
        bpy.context.scene.frame_set(1)
        shown = half.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        layers = ("crease_edge", "crease_vert", "wet", "dirt", "material_index")
        return [
            *([each.value for each in shown.attributes[name].data] for name in layers),
            *([each.vector[:] for each in layer.uv] for layer in shown.uv_layers),
            [each.vector[:] for each in shown.corner_normals],
        ]

    before, names = looks(), set(mesh.attributes.keys())
    assert_made_whole(half)
    assert_same(before, looks(), within=1e-3)
    assert all(name in names or name.startswith(".") for name, _ in mesh.attributes.items())
    assert (mesh.uv_layers.active.name, mesh.color_attributes.active_color.name) == ("Second", "Tint")
    assert mesh.materials.keys() == ["A", "B"]


def test_a_seam_that_a_key_pulled_apart_stays_closed(half, scene):
    for point in half.data.shape_keys.key_blocks["Pout"].points:
        point.co.x += 0.05
    seam = np.flatnonzero(played(half)[0][:, 0] == 0)
    assert '"Pout" pulled the seam' in " ".join(make_whole(half, scene))
    assert len(seam) == 7 and not np.any([points[seam, 0] for points in played(half)])


def test_another_user_of_the_mesh_keeps_its_half(half, scene):
    other = half.copy()
    other.location.x = 5
    scene.collection.objects.link(other)
    before, count = played(half, other), len(half.data.vertices)
    ops.make_whole()
    assert_same(before, played(half, other))
    assert len(other.data.vertices) == count < len(half.data.vertices)
    make_whole(other, scene)
    assert_same(before, played(half, other))


def linked(data, tmp_path, kind):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {data})
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        setattr(wanted, kind, [data.name])
    return getattr(wanted, kind)[0]


def test_a_linked_action_plays_the_same(half, tmp_path):
    keys = half.data.shape_keys
    actions.play(keys, actions.first_bag(linked(keys.animation_data.action, tmp_path, "actions")))
    assert_made_whole(half)


@pytest.mark.parametrize("case", ["whole already", "Edit Mode", "above the Mirror", "linked", "finite", "bisects"])
def test_bad_input_changes_nothing(half, scene, tmp_path, case):
    modifier = half.modifiers["Mirror"]
    if case == "whole already":
        modifier.show_viewport = modifier.show_render = False
    elif case == "Edit Mode":
        bpy.ops.object.mode_set(mode="EDIT")
    elif case == "above the Mirror":
        half.modifiers.new("Solidify", "SOLIDIFY")
        half.modifiers.move(1, 0)
    elif case == "linked":
        half.data = linked(half.data, tmp_path, "meshes")
    elif case == "finite":
        half.data.shape_keys.key_blocks["Pout"].points.foreach_set("co", np.full(49 * 3, np.nan))
    else:
        modifier.use_axis = modifier.use_bisect_axis = modifier.use_bisect_flip_axis = (False, False, True)
    names, blocks = key_names(half), data_blocks()
    with pytest.raises(FaceDynamicsError, match=case):
        make_whole(half, scene)
    assert (key_names(half), data_blocks(), len(half.data.vertices)) == (names, blocks, 49)
    assert "Mirror" in half.modifiers


def test_one_undo_brings_the_half_back(half):
    before, name = played(half), half.name
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    ops.make_whole("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    half = bpy.data.objects[name]
    assert len(half.data.vertices) == 49 and "Blink.R" not in key_names(half)
    assert_same(before, played(half))


def test_a_head_plays_the_same_and_can_then_wink(face, scene):
    meshes, lashes = halve(face), bpy.data.objects["Lashes"]
    for name in ("eyeBlinkLeft", "jawOpen", "eyeLookOutLeft"):
        animate(face, name, {1: 0, 7: 1, 16: 0})
    head = face.parent.pose.bones["head"]
    head.rotation_quaternion = (0.9, 0.2, 0, 0)
    face.parent.pose.bones["eye.R"].rotation_quaternion = (0.9, 0.2, 0, 0)
    before = played(*meshes)
    ops.make_whole()
    assert not any("Mirror" in obj.modifiers for obj in meshes)
    assert_same_surface(before, played(*meshes))

    head.rotation_quaternion = (1, 0, 0, 0)
    face.data.shape_keys.animation_data_clear()
    for obj in (face, lashes):
        for name, side in (("eyeBlinkLeft", 1), ("eyeBlinkRight", -1)):
            drops, x = -motion(face, name, obj)[:, 2], side * world_points(obj)[:, 0]
            assert drops[x > 0].max() > 0.007 and drops[x < 0].max() < 2e-4


def test_a_head_that_was_cut_in_two_gets_its_own_keys_back(face):
    rest, sculpted = world_points(face), channel_motions(face)
    halve(face, keep_right_keys=True)
    ops.make_whole()
    same, made = KDTree(world_points(face)).query(rest)[1], channel_motions(face)
    for channel in ("eyeBlinkRight", "mouthSmileLeft", "mouthSmileRight", "jawLeft", "mouthRight", "jawOpen"):
        assert np.abs(made[channel][same] - sculpted[channel]).max() < 0.0012, (
            channel
        )  # The sculpted sides differ so much.


@pytest.mark.parametrize("split", ["AUTO", "ALWAYS"])
def test_sides_that_are_animated_differently_are_split_only_on_request(face, scene, split):
    meshes = halve(face, keep_right_keys=True)
    animate(face, "eyeBlinkLeft", {1: 0, 7: 1})
    animate(face, "eyeBlinkRight", {1: 0, 7: 0})
    before = played(*meshes)
    notes = " ".join(make_whole(face, scene, split))
    if split == "AUTO":
        assert '"eyeBlinkLeft", "eyeBlinkRight" still move both sides' in notes
        assert_same_surface(before, played(*meshes))
    else:
        shown = played(face)
        drops, x = (shown[0] - shown[-1])[:, 2], shown[0][:, 0]
        assert drops[x > 0].max() > 0.007 and drops[x < 0].max() < 2e-4


@pytest.mark.slow
@pytest.mark.parametrize("placement", [{}, {"as_strip": True}], ids=["action", "strip"])
def test_takes_play_the_same_and_can_be_switched_and_removed(face, scene, tmp_path, placement):
    meshes = halve(face)
    animate(face, "eyeSquintLeft", {1: 0, 16: 1})
    own = played(*meshes)
    load(write_csv(tmp_path / "first.csv", [0, 0.3], eyeBlinkLeft=[0, 1], eyeSquintLeft=0.2), **placement)
    first = played(*meshes)
    load(write_csv(tmp_path / "second.csv", [0, 0.3], eyeWideLeft=[1, 0.5]), **placement)
    second = played(*meshes)
    ops.make_whole()
    assert_same_surface(second, played(*meshes))
    assert not takes.is_stale(face, scene)
    names = take_settings(face).takes.keys()
    takes.remove_take(face, scene, names[1])
    takes.show_take(face, scene, names[0])
    assert_same_surface(first, played(*meshes))
    takes.remove_take(face, scene, names[0])
    assert_same_surface(own, played(*meshes))


@pytest.mark.slow
def test_a_whole_face_can_be_painted_and_simulated(face, scene):
    ops.add_muscle(name="Pull", location=(0.04, -0.095, 0.11), pull=(0.003, 0, 0.005), radius=0.02)
    modifier = face.modifiers.new("Mirror", "MIRROR")
    modifier.use_bisect_axis[0], modifier.merge_threshold = True, 1e-4
    scene.frame_end = 16
    animate(face, "jawOpen", {1: 0, 3: 1})
    with pytest.raises(RuntimeError, match="Make Whole"):
        ops.simulate()
    ops.make_whole()
    muscles.set_strength(face, "Pull", 1)
    pull, x = motion(face, "Pull"), world_points(face)[:, 0]
    assert pull[x < 0, 0].min() == pytest.approx(-pull[x > 0, 0].max(), rel=0.1) and pull[:, 0].max() > 0.002
    ops.add_muscle(name="Sneer", location=(-0.04, -0.095, 0.11), pull=(0, 0, 0.005), radius=0.02)
    assert motion(face, "Sneer")[x < 0, 2].max() > 10 * motion(face, "Sneer")[x > 0.02, 2].max()
    with PaintSession(face, "Sneer") as session:
        view, before = np.array([0.0, 1, 0]), motion(face, "Sneer")
        session.begin_stroke(Brush("PULL", mirror=True), Pointer(np.array([0.04, -1, 0.11]), view, 0.02))
        session.move(Pointer(np.array([0.04, -1, 0.115]), view, 0.02))
        session.end_stroke()
    assert (motion(face, "Sneer") - before)[x > 0, 2].max() > 0.002
    keyed = played(face)
    ops.simulate()
    assert 1e-4 < np.abs(np.subtract(played(face), keyed)).max() < 0.03


@pytest.mark.slow
def test_a_bare_half_takes_facial_muscles_once_it_is_whole(face):
    strip_keys()
    halve(face)
    ops.make_whole()
    ops.add_facial_muscles()
    for obj in (face, bpy.data.objects["Lashes"]):
        drops, x = -motion(face, "Eye Blink R", obj)[:, 2], world_points(obj)[:, 0]
        assert drops[x < 0].max() > 0.007 and drops[x > 0].max() < 5e-4


@pytest.mark.slow
def test_brows_stay_on_a_muscle_that_is_named_for_a_side(face, scene):
    ops.add_muscle(name="Brow.L", location=(0.03, -0.107, 0.177), pull=(0, 0, 0.005), radius=0.02)
    meshes = halve(face)
    assert "Brow.L" in key_names(bpy.data.objects["Brows"])
    animate(face, "Brow.L", {1: 0, 7: 1})
    before = played(*meshes)
    make_whole(face, scene)
    assert_same_surface(before, played(*meshes))
