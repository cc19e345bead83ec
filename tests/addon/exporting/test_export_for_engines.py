"""What an engine gets: files are played by Blender's importers with sliders that stop at 0 and 1, or read directly."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector
from PIL import Image
from support.baking import FRAMES, activate, add_cube, blocks, drive, key, link_with_overrides
from support.clip_files import Gltf, import_clamped, meshes_played, worst_error
from support.taking import load, write_csv, yawed

from face_dynamics.face_dynamics_addon.exporting.clips import export_clip
from face_dynamics.face_dynamics_addon.scene.node_trees import shader_of

ops = bpy.ops.face_dynamics
FORMATS = pytest.mark.parametrize("name", ["clip.glb", "clip.fbx"])
CLOSE = 2e-5  # metres


@pytest.fixture(autouse=True)
def short(scene):
    scene.frame_end = FRAMES[-1]


def error_after_export(path, **options):
    expected = meshes_played(FRAMES)
    ops.export_clip(filepath=str(path), **options)
    import_clamped(path)
    return worst_error(path, expected, FRAMES)


def move(owner, path, last):
    owner.keyframe_insert(path, frame=FRAMES[0])
    setattr(owner, path, last)
    owner.keyframe_insert(path, frame=FRAMES[-1])


def swinging_cube():
    cube = add_cube("Swing", "Idle")
    key(cube, "Swing", {1: 0, 4: -0.8, 9: 1.7, 12: 0.5})
    return cube


def add_part(*names):
    """A mesh that cannot be taken for a copy of the cube, with keys as `add_cube` makes them."""
    bpy.ops.mesh.primitive_cone_add(vertices=3)
    part = bpy.context.object
    for index, name in enumerate(["Basis", *names]):
        block = part.shape_key_add(name=name, from_mix=False)
        block.data[index].co.z += 1
        block.slider_min, block.slider_max, block.value = -1, 2, 0
    return part


def add_rig(**bones):
    """Each bone is given as its head, its parent, and whether it deforms."""
    bpy.ops.object.armature_add(enter_editmode=True)
    rig = bpy.context.object
    rig.data.edit_bones.remove(rig.data.edit_bones[0])
    for name, (head, parent, deforms) in bones.items():
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail = head, Vector(head) + Vector((0.1, 0.2, 0.5))
        bone.parent, bone.use_deform = rig.data.edit_bones.get(parent), deforms
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def skin(cube, rig, names):
    cube.parent, cube.modifiers.new("Armature", "ARMATURE").object = rig, rig
    for index, name in enumerate(names):
        cube.vertex_groups.new(name=name).add(range(index, 8, len(names)), 1, "REPLACE")
    return activate(cube)


def follow(rig, name, leader):
    constraint = rig.pose.bones[name].constraints.new("COPY_TRANSFORMS")
    constraint.target, constraint.subtarget = rig, leader


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clip.glb", "clip.gltf", "clip.fbx"])
def test_a_simulated_take_plays_right_when_clamped(face, tmp_path, name):
    times = np.arange(len(FRAMES)) / 24
    load(write_csv(tmp_path / "no.csv", times, yawed(25 * np.sin(20 * times)), jawOpen=np.sin(15 * times) ** 2))
    ops.simulate()
    bpy.context.scene.frame_set(6)
    assert min(block.value for block in blocks(face)) < -0.05
    assert error_after_export(tmp_path / name) < CLOSE


@FORMATS
def test_keyed_driven_and_muted_keys_beyond_0_and_1_play_right_when_clamped(tmp_path, name):
    cube, lashes = swinging_cube(), add_part("Copy", "Muted", "Held")
    lashes.parent, lashes.scale = cube, (0.5, 0.5, 0.5)
    curve = drive(lashes, "Copy", cube, 'data.shape_keys.key_blocks["Swing"].value')
    curve.driver.type, curve.driver.expression = "SCRIPTED", "0.5 - var"
    blocks(lashes)["Muted"].value, blocks(lashes)["Muted"].mute, blocks(lashes)["Held"].value = 1, True, -0.5
    activate(cube)
    assert error_after_export(tmp_path / name) < CLOSE


@FORMATS
def test_the_rigs_own_keys_keep_their_names_and_shapes(tmp_path, name):
    cube = swinging_cube()
    cube.shape_key_add(name="Swing_below", from_mix=False).value = 0
    ops.export_clip(filepath=str(tmp_path / name))
    import_clamped(tmp_path / name)
    imported = blocks(bpy.data.objects["Cube"])
    assert imported.keys()[1:] == ["Swing", "Idle", "Swing_below", "Swing_below-2", "Swing_above"]
    for block in imported[1:3]:
        lengths = [(point.co - rest.co).length for point, rest in zip(block.data, imported[0].data, strict=True)]
        assert max(lengths) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("rig_keys_only", [False, True])
def test_unclamped_weights_and_rig_keys_only_add_no_targets(tmp_path, rig_keys_only):
    swinging_cube().face_dynamics.rig_keys_only = rig_keys_only
    ops.export_clip(filepath=str(tmp_path / "clip.glb"), unclamped=not rig_keys_only)
    file = Gltf(tmp_path / "clip.glb")
    assert file.targets("Cube") == ["Swing", "Idle"]
    assert file.weights("Cube", "Swing")[[3, 8]] == pytest.approx([-0.8, 1.7])


@pytest.mark.slow
def test_muscles_and_soft_keys_that_the_clip_does_not_use_are_left_out(face, tmp_path):
    own = {obj.name: blocks(obj).keys()[1:] for obj in face.parent.children}
    brow = max((vertex.co for vertex in face.data.vertices), key=lambda place: place.z - 2 * place.y)
    for name in ("Used", "Unused"):
        ops.add_muscle(name=name, location=face.matrix_world @ brow, pull=(0, 0, 0.004), radius=0.03)
    ops.prepare_rig()
    key(face, "Used", {1: 0, 12: 1})
    ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    file = Gltf(tmp_path / "clip.glb")
    for name, keys in own.items():
        assert file.targets(name) == keys + ["Used"] * ("Used" in blocks(bpy.data.objects[name]))
    assert "Unused" in blocks(face) and b"face_dynamics" not in (tmp_path / "clip.glb").read_bytes()


@FORMATS
def test_a_rig_with_controls_exports_the_bones_that_deform_or_carry_a_mesh(tmp_path, name):
    rig = add_rig(
        **{
            "root": ((0, 0, 0), "", False),
            "control": ((0, 0, 1), "root", False),
            "ORG-neck": ((0, 0, 1), "root", False),
            "DEF-neck": ((0, 0, 1), "root", True),
            "DEF-jaw": ((0, -1, 1), "ORG-neck", True),
            "socket": ((1, 0, 2), "control", False),
        }
    )
    follow(rig, "ORG-neck", "control")
    follow(rig, "DEF-neck", "ORG-neck")
    move(rig.pose.bones["control"], "rotation_quaternion", (0.8, 0.3, 0.5, 0.1))
    move(rig.pose.bones["root"], "location", (1, 2, 0))
    move(rig, "rotation_euler", (0.3, 0, 4))
    cube, hat, eye = swinging_cube(), add_part(), add_part()
    hat.parent, hat.parent_type, hat.parent_bone, hat.location = rig, "BONE", "socket", (0.3, 0.1, 0.2)
    eye.parent, eye.scale = cube, (0.2, 0.2, 0.2)
    skin(cube, rig, ["DEF-neck", "DEF-jaw"])
    assert error_after_export(tmp_path / name) < CLOSE
    (skeleton,) = bpy.data.armatures
    assert set(skeleton.bones.keys()) == {"DEF-neck", "DEF-jaw", "socket"}
    assert skeleton.bones["DEF-jaw"].parent.name == "DEF-neck"


@FORMATS
def test_bones_hang_where_stretching_does_not_shear_them(tmp_path, name):
    rig = add_rig(
        squash=((0, 0, 0), "", False),
        cheek=((1, 0, 0), "squash", True),
        neck=((0, 1, 0), "", True),
        head=((0, 0, 1), "neck", True),
        control=((0, 0, 1), "", False),
    )
    follow(rig, "head", "control")
    for bone in ("squash", "neck"):
        move(rig.pose.bones[bone], "scale", (0.7, 1.6, 0.7))
    for bone in ("cheek", "control"):
        move(rig.pose.bones[bone], "rotation_quaternion", (0.9, 0.4, 0, 0.1))
    skin(swinging_cube(), rig, ["cheek", "neck", "head"])
    assert error_after_export(tmp_path / name) < CLOSE
    assert set(bpy.data.armatures[0].bones.keys()) == {"squash", "cheek", "neck", "head"}


def test_a_skeleton_without_controls_keeps_its_root_and_sockets(tmp_path):
    rig = add_rig(root=((0, 0, 0), "", False), head=((0, 0, 1), "root", True), socket=((1, 0, 1), "head", False))
    skin(swinging_cube(), rig, ["head"])
    ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    assert Gltf(tmp_path / "clip.glb").joints() == {"root", "head", "socket"}


@FORMATS
def test_a_mirrored_face_under_a_moving_parent_plays_right(scene, tmp_path, name):
    cube, parent = swinging_cube(), bpy.data.objects.new("Parent", None)
    scene.collection.objects.link(parent)
    cube.parent, cube.scale = parent, (-1, 1, 1)
    move(parent, "rotation_euler", (0, 3.5, 1))
    move(cube, "location", (1, 0, 2))
    assert error_after_export(tmp_path / name) < CLOSE


def test_what_no_file_can_hold_is_named(tmp_path):
    rig = add_rig(head=((0, 0, 1), "", True))
    cube = skin(swinging_cube(), rig, ["head"])
    move(rig, "location", (1, 0, 0))
    assert len(export_clip(bpy.context, cube, tmp_path / "clip.glb")) == 1  # It has no bake.
    move(cube, "location", (1, 0, 0))
    rig.data.bones["head"].bbone_segments, cube.face_dynamics.rig_keys_only = 4, True
    _, bendy, adrift, clamped = export_clip(bpy.context, cube, tmp_path / "clip.glb")
    assert "1 bendy bone" in bendy and "motion of Cube" in adrift and "in the file: Swing." in clamped


def test_a_face_that_falls_as_a_rigid_body_plays_right(tmp_path):
    cube = swinging_cube()
    bpy.ops.rigidbody.object_add()
    assert np.ptp(meshes_played(FRAMES)[cube.name][:, -1, 2]) > 0.5
    assert error_after_export(tmp_path / "clip.glb") < CLOSE


@FORMATS
def test_a_linked_character_exports_under_its_own_names(tmp_path, name):
    skin(swinging_cube(), add_rig(head=((0, 0, 1), "", True)), ["head"])
    cube = link_with_overrides(tmp_path / "library.blend", "Cube")
    bpy.context.scene.frame_end = FRAMES[-1]
    move(cube.parent.pose.bones["head"], "location", (1, 0, 0))
    assert error_after_export(tmp_path / name) < CLOSE


def test_a_linked_rig_whose_bones_have_drivers_is_exported(tmp_path):
    skin(swinging_cube(), rig := add_rig(head=((0, 0, 1), "", True)), ["head"])
    target = rig.data.bones["head"].driver_add("hide").driver.variables.new().targets[0]
    target.id, target.data_path = rig, "location[0]"
    cube = link_with_overrides(tmp_path / "library.blend", "Cube")
    assert cube.parent.data.override_library
    bpy.context.scene.frame_end = FRAMES[-1]
    move(cube.parent.pose.bones["head"], "location", (1, 0, 0))
    assert error_after_export(tmp_path / "clip.glb") < CLOSE


@pytest.mark.parametrize("reads_scene", [False, True])
def test_no_mesh_is_deformed_at_every_frame(scene, tmp_path, reads_scene):
    bystander, lashes, cube = add_cube("Other"), add_part("Swing"), swinging_cube()
    key(bystander, "Other", {1: 0, 12: 1})
    lashes.parent, bystander.location.x = cube, 9
    drive(lashes, "Swing", cube, 'data.shape_keys.key_blocks["Swing"].value')
    if reads_scene:
        drive(cube, "Idle", scene, "frame_current")
    bystander.select_set(True)
    deformed = []

    def note(scene, graph):
        meshes = (each for each in graph.objects if each.type == "MESH")
        deformed.extend(each.name for each in meshes if each.original.data != each.data)

    bpy.app.handlers.frame_change_post.append(note)
    scene.frame_end = 100
    try:
        ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    finally:
        bpy.app.handlers.frame_change_post.remove(note)
    assert 0 < len(deformed) < 10
    assert set(bpy.context.selected_objects) == {bystander, cube} and lashes.visible_get()
    assert Gltf(tmp_path / "clip.glb").weights(cube.name, "Idle").max() == reads_scene


@pytest.mark.parametrize("name", ["clip.glb", "clip.gltf", "clip.fbx"])
def test_a_file_holds_its_textures_but_no_path_and_no_custom_property(tmp_path, name):
    cube = swinging_cube()
    cube["face_dynamics_note"] = cube.data["face_dynamics_note"] = "private"
    for index, colour in enumerate(["red", "blue"]):
        (folder := tmp_path / f"private{index}").mkdir()
        Image.new("RGB", (2, 2), colour).save(folder / "skin.png")
        cube.data.materials.append(material := bpy.data.materials.new(colour))
        cube.data.polygons[index].material_index = index
        colour_input = shader_of(material, "BSDF_PRINCIPLED").inputs["Base Color"]
        tree = material.node_tree
        texture = tree.nodes.new("ShaderNodeTexImage")
        texture.image = bpy.data.images.load(str(folder / "skin.png"))
        tree.links.new(texture.outputs["Color"], colour_input)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    ops.export_clip(filepath=str(tmp_path / name))
    data = (tmp_path / name).read_bytes()
    assert [word for word in (tmp_path.name, "private", "face_dynamics", ".writing") if word.encode() in data] == []
    import_clamped(tmp_path / name)
    assert {image.pixels[:3] for image in bpy.data.images if image.packed_file} == {(1, 0, 0), (0, 0, 1)}


@FORMATS
@pytest.mark.parametrize("kind", ["MASK", "MIRROR", "SOLIDIFY"])
def test_a_keyed_and_skinned_mesh_leaves_as_its_modifiers_make_it(tmp_path, name, kind):
    rig, cube = add_rig(head=((0, 0, 1), "", True)), add_cube("Swing", "Idle")
    key(cube, "Swing", {1: 0, 11: 0, 12: 1})
    cube.data.transform(Matrix.Translation((3, 0, 0)), shape_keys=True)
    modifier = cube.modifiers.new(kind, kind)
    if kind == "MASK":
        cube.vertex_groups.new(name="Kept").add(range(4), 1, "REPLACE")
        modifier.vertex_group = "Kept"
    skin(cube, rig, ["head"])
    move(rig.pose.bones["head"], "rotation_quaternion", (0.8, 0.3, 0.5, 0.1))
    before = bpy.data.meshes.keys(), bpy.data.shape_keys.keys()
    assert len(export_clip(bpy.context, cube, tmp_path / name)) == 1  # It has no bake.
    assert (bpy.data.meshes.keys(), bpy.data.shape_keys.keys()) == before and len(cube.data.vertices) == 8
    assert error_after_export(tmp_path / name) < CLOSE


@FORMATS
def test_a_mesh_without_keys_leaves_mirrored_and_subdivided_with_its_material(tmp_path, name):
    cube, earrings = swinging_cube(), add_part()
    earrings.shape_key_clear()
    earrings.data.materials.append(bpy.data.materials.new("Gold"))
    earrings.parent, earrings.location.x = cube, 2
    earrings.modifiers.new("Mirror", "MIRROR").mirror_object = cube
    earrings.modifiers.new("Subdivision", "SUBSURF").levels = 2
    activate(cube)
    assert error_after_export(tmp_path / name) < CLOSE
    assert bpy.data.objects["Cone"].data.materials.keys() == ["Gold"]


def test_a_mirror_whose_seam_a_key_opens_is_left_out_and_named(tmp_path):
    cube = swinging_cube()
    cube.data.transform(Matrix.Translation((1, 0, 0)), shape_keys=True)
    blocks(cube)["Swing"].data[0].co.x += 0.5
    cube.modifiers.new("Halves", "MIRROR")
    assert "left out: Halves." in export_clip(bpy.context, cube, tmp_path / "clip.glb")[1]


def test_a_mesh_within_a_collection_that_does_not_render_is_left_out(scene, tmp_path):
    rig, collider = add_rig(head=((0, 0, 1), "", True)), add_part()
    outer, inner = (bpy.data.collections.new(name) for name in ("Physics", "Colliders"))
    scene.collection.children.link(outer)
    outer.children.link(inner)
    collider.users_collection[0].objects.unlink(collider)
    inner.objects.link(collider)
    collider.parent = rig
    skin(swinging_cube(), rig, ["head"])
    for outer.hide_render in (False, True):
        ops.export_clip(filepath=str(tmp_path / "clip.glb"))
        assert ("Cone" in Gltf(tmp_path / "clip.glb").nodes) != outer.hide_render


@pytest.mark.slow
@FORMATS
@pytest.mark.parametrize("hangs", [False, True])
def test_teeth_on_an_armature_of_their_own_go_with_the_head_and_into_the_file(scene, face, tmp_path, name, hangs):
    rig, teeth, times = face.parent, bpy.data.objects["Teeth"], np.arange(len(FRAMES)) / 24
    take = write_csv(tmp_path / "no.csv", times, yawed(50 * times), jawOpen=times)
    for obj in (obj for obj in rig.children if obj.data.shape_keys):  # Each key takes time to export.
        for block in (block for block in blocks(obj)[1:] if block.name != "jawOpen"):
            block.driver_remove("value")
            obj.shape_key_remove(block)
    second = rig.copy()
    second.data = rig.data.copy()
    scene.collection.objects.link(second)
    twin = teeth.copy()
    scene.collection.objects.link(twin)
    teeth.parent = teeth.modifiers[0].object = second
    if hangs:
        second.parent, second.parent_type, second.parent_bone = rig, "BONE", "head"
        bpy.context.view_layer.update()
        second.matrix_world = rig.matrix_world
    bpy.context.view_layer.update()
    load(take)
    played = meshes_played(FRAMES)
    assert np.abs(played[teeth.name] - played[twin.name]).max() < CLOSE < np.ptp(played[twin.name], axis=0).max()
    bpy.data.objects.remove(twin)
    assert error_after_export(tmp_path / name) < CLOSE
