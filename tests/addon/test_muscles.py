import json
import struct

import bmesh
import bpy
import numpy as np
import pytest
from support.rigs import world_points

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.painting.strokes import Brush, Pointer
from face_dynamics.face_dynamics_addon.bakes import bake_record
from face_dynamics.face_dynamics_addon.face.muscle_records import muscle_names
from face_dynamics.face_dynamics_addon.painting import PaintSession, prepare_to_paint
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import armature_of, key_names
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import driven_meshes

ops = bpy.ops.face_dynamics
PULL = np.array([0.004, 0.002, 0.006])


def slider(obj, name):
    return obj.data.shape_keys.key_blocks[name]


def motion(face, name, of=None):
    """How far the face's key moves the evaluated vertices of a mesh in the world."""
    key = slider(face, name)
    value, key.value = key.value, 0
    rest = world_points(of or face)
    key.value = 1
    moved = world_points(of or face) - rest
    key.value = value
    return moved


def peak(face, name="mouthSmileLeft"):
    return np.linalg.norm(motion(face, name), axis=1).argmax()


def dab(face, vertex, name="Smile", pull=PULL, radius=0.02, **options):
    ops.add_muscle(name=name, location=world_points(face)[vertex], pull=pull, radius=radius, **options)


def drag(session, start, by, brush=None, finish=True):
    """A stroke seen from the front."""
    view = np.array([0.0, 1, 0])
    first, *rest = (Pointer(point - view, view, 0.02) for point in np.linspace(start, start + np.array(by), 4))
    assert session.begin_stroke(brush or Brush(), first)
    for pointer in rest:
        session.move(pointer)
    if finish:
        session.end_stroke()


def state():
    return [
        (obj.name, key_names(obj), obj.data.attributes.keys(), obj.modifiers.keys(), muscle_names(obj))
        for obj in bpy.data.objects
        if obj.type == "MESH"
    ]


def animate(face, name):
    for frame, value in ((3, 0), (5, 1)):
        slider(face, name).value = value
        slider(face, name).keyframe_insert("value", frame=frame)
    bpy.context.scene.frame_end = 20


def pose(face):
    rig = armature_of(face)
    rig.rotation_euler, rig.scale, rig.location = (0.1, 0, 0.2), (1.3, 1.3, 1.3), (1, 2, 3)
    for bone in rig.pose.bones[:2]:
        bone.rotation_mode, bone.rotation_euler = "XYZ", (0.1, 0.1, 0.2)
    slider(face, "jawOpen").value = 0.5
    face.modifiers.new("Smooth", "SUBSURF").levels = 1


@pytest.fixture
def ball():
    """A low-poly mesh with no keys."""
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.09)
    return bpy.context.view_layer.objects.active


@pytest.fixture
def brow(face):
    """The face, with a muscle "Lift" that other meshes carry."""
    dab(face, peak(face, "browOuterUpLeft"), "Lift")
    assert driven_meshes(face, "Lift")
    return face


@pytest.mark.slow
@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("posed", [False, True])
def test_the_skin_under_a_dab_moves_by_the_pull(face, mirror, posed):
    corner = peak(face)
    if posed:
        pose(face)
    dab(face, corner, mirror=mirror)
    assert motion(face, "Smile")[corner] == pytest.approx(PULL, abs=2e-5)


def test_a_muscle_added_while_the_jaw_is_open_holds_no_jaw_and_starts_at_zero(face):
    corner = peak(face)
    dab(face, corner, "Closed")
    slider(face, "jawOpen").value = 1
    before = world_points(face)
    dab(face, corner, "Open")
    key = slider(face, "Open")
    assert (key.value, key.slider_min, key.slider_max) == (0, -1, 2)
    assert world_points(face) == pytest.approx(before, abs=1e-7)
    assert motion(face, "Open") == pytest.approx(motion(face, "Closed"), abs=1e-5)


@pytest.mark.parametrize(("x", "pull"), [(0, (0, -0.002, 0.005)), (0.006, (0.002, 0, 0.005))])
def test_a_mirrored_dab_by_the_midline_moves_by_the_pull(face, x, pull):
    points = world_points(face)
    middle = points[peak(face, "browInnerUp")] * [0, 1, 1] + [x, -0.01, 0]
    vertex = np.linalg.norm(points - middle, axis=1).argmin()
    dab(face, vertex, pull=pull, mirror=True)
    assert motion(face, "Smile")[vertex] == pytest.approx(pull, abs=1e-4)


def test_a_dab_smaller_than_the_edges_works_on_a_shared_mesh_with_no_keys(ball, scene):
    twin = ball.copy()
    scene.collection.objects.link(twin)
    corners = list(ball.data.polygons[0].vertices)
    ops.add_muscle(name="Dent", location=world_points(ball)[corners].mean(axis=0), pull=PULL, radius=0.0005)
    assert motion(ball, "Dent", twin)[corners].mean(axis=0) == pytest.approx(PULL, abs=1e-5)
    assert muscle_names(twin) == ["Dent"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "Basis"}, "already has"),
        ({"name": " "}, "cannot name"),
        ({"name": "é" * 40}, "cannot name"),
        ({"location": (1, 0, 0)}, "from the face"),
        ({"location": (np.nan, 0, 0)}, "NaN"),
        ({"pull": (0, np.nan, 0)}, "NaN"),
        ({"pull": (0, 0, 0)}, "pull is zero"),
        ({"pull": (0, 0, 5)}, "world units"),
        ({"radius": 0}, "radius"),
        ({"radius": np.nan}, "NaN"),
    ],
)
def test_a_bad_dab_is_refused_with_nothing_changed(ball, change, message):
    before = state()
    with pytest.raises(RuntimeError, match=message):
        ops.add_muscle(**{"name": "Smile", "location": (0, -0.09, 0), "pull": PULL, "radius": 0.02} | change)
    assert state() == before


def test_a_broken_companion_is_refused_with_nothing_changed(ball):
    bpy.ops.mesh.primitive_plane_add(size=0.02)
    lash, bpy.context.view_layer.objects.active = bpy.context.view_layer.objects.active, ball
    lash.parent, lash.data.vertices[0].co.x = ball, np.nan
    before = state()
    with pytest.raises(RuntimeError, match="Plane"):
        dab(ball, 0)
    assert state() == before


def test_a_linked_mesh_is_refused_by_the_name_of_its_library(ball, tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {ball.data})
    with bpy.data.libraries.load(path, link=True) as (source, target):
        target.meshes = source.meshes
    ball.data = target.meshes[0]
    for attempt in (lambda: dab(ball, 0), ops.new_muscle, ops.paint_force):
        with pytest.raises(RuntimeError, match=r"library\.blend"):
            attempt()


def test_the_painted_force_is_saved_and_stays_out_of_gltf(ball, tmp_path):
    dab(ball, 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ball.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "ball.blend"))
    ball = bpy.context.view_layer.objects.active
    ball.data.face_dynamics_muscles[0].strength = 2
    assert motion(ball, "Smile")[0] == pytest.approx(2 * PULL, abs=1e-5)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "ball.glb"), export_attributes=True, export_extras=True)
    data = (tmp_path / "ball.glb").read_bytes()
    mesh = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])["meshes"][0]
    assert set(mesh["primitives"][0]["attributes"]) <= {"POSITION", "NORMAL", "TEXCOORD_0"}


@pytest.mark.slow
@pytest.mark.parametrize("how", ["operator", "list", "shape keys"])
def test_renaming_keeps_carriers_source_and_bake_in_step(brow, scene, how):
    animate(brow, "Lift")
    ops.simulate()
    rider, name = driven_meshes(brow, "Lift")[0], 'Raise "up"'
    scene.frame_set(6)
    before = world_points(brow), world_points(rider)
    if how == "operator":
        ops.rename_muscle(name=name)
    elif how == "list":
        brow.data.face_dynamics_muscles[0].name = name
    else:
        slider(brow, "Lift").name = name
        brow.data.face_dynamics_muscles[0].strength = 1.0001
        assert brow.data.face_dynamics_muscles[0].strength > 1
    assert brow.data.face_dynamics_muscles.keys() == [name]
    assert name in key_names(rider)
    scene.frame_set(1)
    scene.frame_set(6)
    assert world_points(brow) == pytest.approx(before[0], abs=1e-5)
    assert world_points(rider) == pytest.approx(before[1], abs=1e-5)
    ops.clear_bake()
    scene.frame_set(4)
    assert slider(brow, name).value == pytest.approx(0.5)
    assert abs(motion(brow, name, rider)).max() > 0.001


def test_a_taken_name_typed_into_the_list_is_put_back(brow):
    brow.data.face_dynamics_muscles[0].name = "jawOpen"
    assert brow.data.face_dynamics_muscles.keys() == muscle_names(brow) == ["Lift"]


def test_removing_a_muscle_leaves_nothing_behind(face):
    before = state()
    dab(face, peak(face, "browOuterUpLeft"), "Lift")
    animate(face, "Lift")
    ops.remove_muscle()
    assert state() == before
    assert not actions.curves(actions.playing(face.data.shape_keys))


def test_a_muscle_whose_key_was_deleted_is_dropped_with_its_copies(brow):
    brow.shape_key_remove(slider(brow, "Lift"))
    assert muscle_names(brow) == []
    ops.new_muscle()
    assert brow.data.face_dynamics_muscles.keys() == ["Muscle"]
    assert not any("Lift" in keys for _, keys, *_ in state())


def test_strength_scales_the_face_and_what_rides_on_it(brow):
    meshes = [brow, *driven_meshes(brow, "Lift")]
    before = [motion(brow, "Lift", obj) for obj in meshes]
    brow.data.face_dynamics_muscles[0].strength = 0.5
    for obj, moved in zip(meshes, before, strict=True):
        assert motion(brow, "Lift", obj) == pytest.approx(moved / 2, abs=1e-6)


def test_mirroring_makes_the_other_side(face):
    dab(face, peak(face), "Smile.L")
    ops.mirror_muscle()
    assert motion(face, "Smile.R")[peak(face, "mouthSmileRight")] == pytest.approx(PULL * [-1, 1, 1], abs=3e-4)


def test_a_sculpted_key_is_never_rewritten_and_its_duplicate_can_be_painted(ball):
    dab(ball, 0)
    painted = motion(ball, "Smile")
    slider(ball, "Smile").data[5].co.x += 0.0001
    sculpted = motion(ball, "Smile")
    with pytest.raises(FaceDynamicsError, match="Duplicate"):
        PaintSession(ball)
    ball.data.face_dynamics_muscles[0].strength = 2
    assert ball.data.face_dynamics_muscles[0].strength == 1
    ops.duplicate_muscle()
    assert motion(ball, "Smile.001") == pytest.approx(painted, abs=1e-6)
    with PaintSession(ball) as session:
        drag(session, np.array([0, -0.09, 0]), (0, 0, 0.01))
    assert abs(motion(ball, "Smile.001") - painted).max() > 0.005
    assert np.array_equal(motion(ball, "Smile"), sculpted)


def test_a_muscle_can_still_be_painted_and_renamed_after_an_edit_of_the_basis(ball):
    dab(ball, 0, radius=0.06)
    ball.active_shape_key_index = 0
    bpy.ops.object.mode_set(mode="EDIT")
    for vertex in bmesh.from_edit_mesh(ball.data).verts:
        vertex.co *= 1.07
    bpy.ops.object.mode_set(mode="OBJECT")
    slider(ball, "Smile").name = "Grin"
    assert PaintSession(ball).muscle_name == "Grin"


def test_a_key_that_an_edited_bake_plays_is_never_rewritten(ball):
    dab(ball, 0)
    animate(ball, "Smile")
    ops.simulate()
    actions.value_curves(actions.playing(ball.data.shape_keys))["Smile"].keyframe_points[1].co.y += 0.2
    with pytest.raises(FaceDynamicsError, match="kept bake"):
        prepare_to_paint(ball)
    ops.duplicate_muscle()
    prepare_to_paint(ball)
    assert not bake_record.is_baked(ball)


def test_after_the_topology_changes_a_duplicate_has_the_same_force(ball):
    dab(ball, 0, radius=0.06)
    bpy.ops.object.mode_set(mode="EDIT")
    mesh = bmesh.from_edit_mesh(ball.data)
    bmesh.ops.subdivide_edges(mesh, edges=mesh.edges, cuts=1, use_grid_fill=True)
    bpy.ops.object.mode_set(mode="OBJECT")
    with pytest.raises(FaceDynamicsError, match="mesh was edited"):
        PaintSession(ball)
    ops.duplicate_muscle()
    assert motion(ball, "Smile.001")[0] == pytest.approx(PULL, rel=0.2)


def test_posed_and_subdivided_skin_follows_the_pointer(face):
    cheek = peak(face, "cheekSquintLeft")
    pose(face)
    prepare_to_paint(face)
    start = world_points(face)[cheek]
    with PaintSession(face) as session:
        drag(session, start, (0.004, 0, 0.008), finish=False)
        assert (world_points(face)[cheek] - start)[[0, 2]] == pytest.approx([0.004, 0.008], abs=5e-4)
        session.end_stroke()
    assert slider(face, "Muscle").value == 0
    assert motion(face, "Muscle")[cheek, [0, 2]] == pytest.approx([0.004, 0.008], abs=5e-4)


def test_what_rides_on_the_skin_moves_during_a_stroke_and_returns_if_it_is_cancelled(face):
    start = world_points(face)[peak(face, "browOuterUpLeft")]
    prepare_to_paint(face)
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    before = [world_points(obj) for obj in meshes]

    def moved():
        return [abs(world_points(obj) - rest).max() for obj, rest in zip(meshes, before, strict=True)]

    with PaintSession(face) as session:
        drag(session, start, (0, 0, 0.008), finish=False)
        assert sum(distance > 0.004 for distance in moved()) >= 2
        session.cancel_stroke()
        assert max(moved()) < 1e-6
    PaintSession(face)


def test_a_driven_and_muted_muscle_shows_while_it_is_painted_and_is_put_back(ball):
    dab(ball, 0)
    rest, key = world_points(ball), slider(ball, "Smile")
    curve = key.driver_add("value")
    curve.driver.expression, key.mute = "0.25", True
    with PaintSession(ball):
        assert (world_points(ball) - rest)[0] == pytest.approx(PULL, abs=1e-5)
    assert (key.mute, curve.mute) == (True, False)


def test_the_brush_says_that_it_needs_a_window(ball):
    with pytest.raises(RuntimeError, match="needs a window"):
        ops.paint_force()
    assert not key_names(ball)
