"""Meshes as users bring them: each works, or gets an error that names the cause with nothing changed."""

import bmesh
import bpy
import numpy as np
import pytest
from support.baking import blocks, key, sliders, vertices
from support.performing import secondary

ops = bpy.ops.face_dynamics


@pytest.fixture(autouse=True)
def short_shot(scene):
    scene.frame_end = 12


def state():
    meshes = [(mesh.name, mesh.shape_keys and mesh.shape_keys.key_blocks.keys()) for mesh in bpy.data.meshes]
    return meshes, bpy.data.actions.keys(), bpy.data.scenes.keys(), bpy.data.objects.keys()


def refused(cause):
    before = state()
    with pytest.raises(RuntimeError, match=cause):
        ops.simulate()
    assert state() == before


def overshoots(obj, location, pull, radius):
    ops.add_muscle(name="Pull", location=location, pull=pull, radius=radius)
    key(obj, "Pull", {2: 0, 4: 1})
    keyed = vertices(obj)
    ops.simulate()
    baked = vertices(obj)
    return np.abs(baked - keyed[0]).max() > 1.05 * np.abs(keyed - keyed[0]).max()


def test_no_mesh_is_refused():
    refused("No mesh is active")


def test_edit_mode_is_refused(face):
    bpy.ops.object.mode_set(mode="EDIT")
    refused("Edit Mode")


def test_absolute_keys_are_refused(face):
    face.data.shape_keys.use_relative = False
    refused("absolute shape keys")


@pytest.mark.parametrize("name", ["Basis", "cheekPuff"])
def test_nan_is_refused_with_its_vertex(face, name):
    places = np.array([point.co for point in blocks(face)[name].data], np.float32)
    places[17] = np.nan
    blocks(face)[name].points.foreach_set("co", places.ravel())
    refused("vertex 17")


def test_a_missing_vertex_group_is_refused(face):
    face.face_dynamics.softness_group = "Gone"
    refused('no vertex group "Gone"')


def test_too_long_a_shot_is_refused(scene, face):
    scene.frame_end = 1_000_000
    refused("limit is 60")
    scene.render.fps, scene.frame_end = 240, 240 * 3000
    refused("720,000 frames, and the limit is 216,000")


@pytest.mark.parametrize(
    ("points", "faces"),
    [
        ([], []),
        ([(0, 0, 0), (1, 0, 0)], []),
        ([(0, 0, 0)] * 3, [(0, 1, 2)]),
        ([(x, 0, 0) for x in range(3)], [(0, 1, 2)]),
    ],
)
def test_a_mesh_with_no_surface_is_refused(scene, points, faces):
    mesh = bpy.data.meshes.new("Bare")
    mesh.from_pydata(points, [], faces)
    obj = bpy.data.objects.new("Bare", mesh)
    scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    refused("no surface")


@pytest.mark.slow
@pytest.mark.parametrize("primitive", ["monkey", "uv_sphere", "grid", "cube", "plane", "torus", "cone"])
def test_a_mesh_with_no_keys_takes_a_muscle_that_overshoots(primitive):
    getattr(bpy.ops.mesh, f"primitive_{primitive}_add")()
    obj = bpy.context.object
    front = min(obj.data.vertices, key=lambda vertex: vertex.co.y).co.copy()
    assert overshoots(obj, front, (0.1, 0, 0.1), 0.4)


def test_a_monkey_with_no_keys_gets_flesh_in_its_cheeks_once_it_moves():
    bpy.ops.mesh.primitive_monkey_add()
    monkey = bpy.context.object
    ops.simulate()
    assert monkey.data.shape_keys is None
    for frame, x in {2: 0, 8: 3}.items():
        monkey.location.x = x
        monkey.keyframe_insert("location", frame=frame)
    source, added = secondary(monkey)
    most, height = np.linalg.norm(added, axis=2).max(axis=0), source[0, :, 2]
    assert most[height < 0].max() > 0.02
    assert most[height > 0.7].max() < 0.2 * most.max()


def test_loose_collapsed_and_inside_out_geometry_works():
    bpy.ops.mesh.primitive_uv_sphere_add()
    obj, mesh = bpy.context.object, bmesh.new()
    mesh.from_mesh(obj.data)
    for edge in list(mesh.edges)[::9]:
        edge.verts[0].co = edge.verts[1].co
    mesh.edges.new([mesh.verts.new((50, 0, 90)), mesh.verts.new((0, -1, 0))])
    bmesh.ops.reverse_faces(mesh, faces=mesh.faces)
    mesh.to_mesh(obj.data)
    assert overshoots(obj, (0, -1, 0), (0.1, 0, 0.1), 0.4)


def test_a_mesh_split_at_every_edge_does_not_tear():
    bpy.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=12)
    obj, mesh = bpy.context.object, bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.split_edges(mesh, edges=mesh.edges)
    mesh.to_mesh(obj.data)
    assert overshoots(obj, (0, -1, 0), (0.1, 0, 0.1), 0.4)
    played = vertices(obj)
    _, first, twins = np.unique(played[0].round(4) + 0, axis=0, return_index=True, return_inverse=True)
    assert np.abs(played - played[:, first[twins.ravel()]]).max() < 1e-5


@pytest.mark.slow
def test_duplicate_empty_and_muted_keys_work(face):
    blocks(face)["cheekPuff"].value = 1
    face.shape_key_add(name="cheekPuff again", from_mix=True)
    face.shape_key_add(name="mouth empty", from_mix=False)
    blocks(face)["mouthLeft"].mute = True
    for name in ("cheekPuff", "cheekPuff again", "mouth empty", "mouthLeft"):
        key(face, name, {2: 0, 4: 0.4})
    keyed = sliders(face)
    ops.simulate()
    baked = sliders(face)
    assert baked["cheekPuff"] == pytest.approx(baked["cheekPuff again"], abs=1e-3)
    assert 0.41 < baked["cheekPuff"].max() < 0.6
    for name in ("mouth empty", "mouthLeft"):
        assert baked[name] == pytest.approx(keyed[name])


@pytest.mark.slow
def test_a_key_acts_through_its_vertex_group_and_relative_key(face):
    x = vertices(face, [1])[0, :, 0]
    face.vertex_groups.new(name="Left").add(np.flatnonzero(x > 0.01).tolist(), 1, "REPLACE")
    blocks(face)["cheekPuff"].value = blocks(face)["browInnerUp"].value = 1
    both = face.shape_key_add(name="left cheek", from_mix=True)
    blocks(face)["cheekPuff"].value = blocks(face)["browInnerUp"].value = 0
    both.relative_key, both.vertex_group = blocks(face)["browInnerUp"], "Left"
    key(face, "left cheek", {2: 0, 4: 0.5})
    keyed = vertices(face)
    ops.simulate()
    added = vertices(face) - keyed
    assert added[:, x > 0.03].std() > 4 * added[:, x < -0.03].std()


def test_half_a_face_under_a_mirror_modifier_is_refused(face):
    face.modifiers.new("Mirror", "MIRROR")
    refused("Press Make Whole")


@pytest.mark.slow
def test_a_keyless_head_bakes_the_same_wherever_the_playhead_is(scene, face):
    face.shape_key_clear()
    for other in set(face.parent.children) - {face}:
        bpy.data.objects.remove(other)
    ops.add_muscle(name="Pull", location=(0.03, -0.1, 0.1), pull=(0, 0, 0.005), radius=0.03)
    for frame, angle in {1: 0, 10: -1.5}.items():
        face.parent.rotation_euler.x = angle
        face.parent.keyframe_insert("rotation_euler", frame=frame)
    bakes = []
    for frame in (1, 12):
        scene.frame_set(frame)
        ops.simulate()
        bakes.append(vertices(face))
    assert np.array_equal(*bakes)
