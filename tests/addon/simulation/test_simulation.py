"""The motion that Simulate gives the sample head, judged on the evaluated mesh."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from support.baking import blocks, key, sliders, vertices
from support.full_simulation import simulate_vertices
from support.performing import SHAKE, all_frames, curves_of, dab, moved_most, secondary, turn_head

from face_dynamics.core.dynamics import simulation
from face_dynamics.core.dynamics.controls import Controls
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import key_names
from face_dynamics.face_dynamics_addon.scene.mesh.reading import read_shapes
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets
from face_dynamics.face_dynamics_addon.simulation import source

ops = bpy.ops.face_dynamics


@pytest.fixture(autouse=True)
def short_shot(scene):
    scene.frame_end = 40


@pytest.mark.parametrize(
    ("near", "pull", "radius", "fps"),
    [
        ("mouthSmileLeft", (0.006, 0.003, 0.008), 0.025, 24),
        ("mouthSmileLeft", (0.004, 0, 0.004), 0.008, 24),
        ("browInnerUp", (0, 0, 0.008), 0.02, 24),
        ("cheekPuff", (0, -0.008, 0), 0.04, 30),
        ("noseSneerLeft", (0, 0, 0.004), 0.012, 60),
    ],
)
def test_a_muscle_overshoots_by_a_tenth_and_rests_within_a_second(
    scene, face, near, pull, radius, fps, record_property
):
    scene.render.fps, scene.frame_end = fps, 12 + fps
    vertex = dab(face, near, pull, radius)
    key(face, "Smile", {5: 0, 7: 1})
    ops.simulate()
    mesh = vertices(face, all_frames())
    way = (mesh[:, vertex] - mesh[0, vertex]) @ pull / np.dot(pull, pull)
    record_property("overshoot", float(way.max() - 1))
    assert way.max() > 1.1
    assert way[-1] == pytest.approx(1, abs=0.03)
    assert np.abs(mesh[6 + fps :] - mesh[-1]).max() < 0.005 * np.linalg.norm(pull)


@pytest.mark.slow
def test_head_motion_is_within_a_tenth_of_simulating_every_vertex(scene, face, record_property):
    turn_head(face, SHAKE)
    ops.prepare_rig()
    subject = Face(face)
    shot = source.sample_face(Face(face), scene)
    controls, skin = Controls(limits=False, contact=False), subject.anatomy.skin
    values = simulation.simulate(subject.reduced_model(), shot, controls)
    found = np.tensordot(values, read_shapes(face, key_names(face))[:, skin.vertices], 1)

    bone, poses = face.parent.pose.bones["head"], []
    for sample in range(10 * (scene.frame_end - 1) + 1):
        scene.frame_set(1 + sample // 10, subframe=sample % 10 / 10)
        poses.append(bone.matrix @ bone.bone.matrix_local.inverted())
    expected = simulate_vertices(subject.flesh_tissue, controls, np.array(poses), 1 / 240)[::10]

    error = np.sqrt(
        np.einsum("fni,n->", (found - expected) ** 2, skin.areas) / np.einsum("fni,n->", expected**2, skin.areas)
    )
    record_property("rms", float(error))
    assert np.abs(expected).max() > 0.001
    assert error < 0.1


def test_cheeks_trail_a_head_that_sets_off(face):
    for frame, x in {5: 0, 13: 0.15}.items():
        face.parent.location.x = x
        face.parent.keyframe_insert("location", frame=frame)
    _, added = secondary(face)
    cheek, crown = moved_most(face, "cheekPuff"), int(vertices(face, [1])[0, :, 2].argmax())
    assert added[6, cheek, 0] < -0.001 < 0.001 < added[12, cheek, 0]
    assert np.abs(added[:, crown]).max() < 0.0002


def test_a_blink_and_the_jaw_are_exact_and_idle_keys_get_no_curve(face):
    key(face, "eyeBlinkLeft", {3: 0, 5: 1, 8: 0})
    key(face, "jawOpen", {10: 0, 12: 0.8, 16: 0})
    key(face, "mouthSmileRight", {2: 0, 4: 0.7, 20: 0.7, 22: 0})
    key(face, "browDownLeft", {1: 0.4})
    turn_head(face, SHAKE)
    keyed = sliders(face, all_frames())
    ops.simulate()
    baked = sliders(face, all_frames())
    for name in ("eyeBlinkLeft", "jawOpen", "browDownLeft"):
        assert baked[name] == pytest.approx(keyed[name], abs=1e-6)
    assert baked["mouthSmileRight"].max() > 0.73
    assert {name for name in curves_of(face) if name in keyed} == {"eyeBlinkLeft", "jawOpen", "mouthSmileRight"}


def test_a_blink_alone_shakes_nothing_and_adds_no_keys(face):
    key(face, "eyeBlinkLeft", {3: 0, 5: 1, 8: 0})
    assert np.abs(secondary(face)[1]).max() < 1e-7
    assert len(key_names(face)) == 52


@pytest.mark.slow
def test_baked_values_stay_in_range_without_blender_clamping_them(face):
    dab(face)
    blocks(face)["Smile"].slider_max = 1.05
    for name in ("Smile", "cheekPuff", "mouthPucker"):
        key(face, name, {3: 0, 4: 1, 12: 1, 13: 0})
    turn_head(face, SHAKE)
    ops.simulate()
    for name, curve in curves_of(face).items():
        values, block = actions.read_points(curve)[:, 1], blocks(face)[name]
        assert block.slider_min - 1e-5 <= values.min() <= values.max() <= block.slider_max + 1e-5
    assert actions.read_points(curves_of(face)["Smile"])[:, 1].max() == pytest.approx(1.05, abs=0.02)


def lip_pairs(face):
    """Vertices of the lower lip, and those of the upper lip that rays find above them."""
    rest = vertices(face, [1])[0]
    drop = -read_offsets(face, "jawOpen")[:, 2]
    corner = rest[moved_most(face, "mouthSmileLeft")]
    lips = (np.abs(rest - corner * [0, 1, 1] + [0, 0.012, 0]) < [0.018, 0.012, 0.008]).all(axis=1)
    lower = drop > 0.5 * drop[lips].max()
    upper_faces = [list(each.vertices) for each in face.data.polygons if not lower[list(each.vertices)].any()]
    tree, pairs = BVHTree.FromPolygons(rest.tolist(), upper_faces), []
    for vertex in np.flatnonzero(lips & lower):
        hit = tree.ray_cast(rest[vertex] - [0, 0, 0.001], (0, 0, 1), 0.004)
        if hit[0]:
            pairs.append((vertex, min(upper_faces[hit[2]], key=lambda v, at=hit[0]: np.linalg.norm(rest[v] - at))))
    return np.transpose(pairs)


def lip_crossing(face):
    """How far the lower lip is above the upper at each frame, at worst."""
    below, above = lip_pairs(face)
    mesh = vertices(face, all_frames())
    gaps = mesh[:, above, 2] - mesh[:, below, 2]
    return (np.minimum(gaps[0], 0) - gaps).max(axis=1)


def test_a_muscle_cannot_push_one_lip_through_the_other(face, record_property):
    lower_lip, _ = lip_pairs(face)
    rest = vertices(face, [1])[0]
    middle = min(rest[lower_lip], key=lambda place: abs(place[0]) + place[1])
    ops.add_muscle(name="Smile", location=middle - [0, 0.002, 0.003], pull=(0, 0, 0.007), radius=0.015)
    key(face, "Smile", {5: 0, 7: 1})
    assert lip_crossing(face).max() > 0.003
    ops.simulate()
    record_property("crossing", float(lip_crossing(face).max()))
    assert lip_crossing(face).max() < 0.0006


@pytest.mark.slow
def test_lips_cross_as_far_as_the_rig_pushes_them_and_no_further(face):
    key(face, "mouthClose", {10: 0, 12: 0.4, 20: 0.4, 22: 0})
    key(face, "jawOpen", {24: 0, 27: 1, 29: 0})
    turn_head(face, {frame: (euler[1], 0, 0) for frame, euler in SHAKE.items()})
    keyed = without_pose(face, lip_crossing)
    ops.simulate()
    baked = without_pose(face, lip_crossing)
    assert keyed.max() > 0.002
    assert (baked < np.maximum(keyed, 0) + 0.0006).all()
    assert baked[18] > 0.8 * keyed[18]


def without_pose(face, measure):
    face.parent.data.pose_position = "REST"
    found = measure(face)
    face.parent.data.pose_position = "POSE"
    return found


@pytest.mark.slow
def test_a_step_is_the_same_at_every_frame_rate(scene, face):
    dab(face)
    found = []
    for fps in (12, 24, 60, 120):
        face.data.shape_keys.animation_data_clear()
        scene.render.fps, scene.frame_end = fps, 1 + fps
        key(face, "Smile", {1 + fps // 4: 0, 1 + fps // 3: 1})
        ops.simulate()
        found.append(vertices(face, range(1, 2 + fps, fps // 12)))
        ops.clear_bake()
    assert np.ptp(found[0][4:], axis=0).max() > 0.0005
    assert np.ptp(found, axis=0).max() < 1e-6


def test_a_held_tilt_sags_from_the_first_frame_with_no_jolt(face):
    turn_head(face, {1: (0, 0, 1.2)})
    _, added = secondary(face)
    assert added[0, moved_most(face, "cheekPuff"), 2] < -0.001
    assert np.ptp(added, axis=0).max() < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("last_frame", [24, 25])
@pytest.mark.parametrize("how", ["modifier", "setting"])
def test_a_cycle_meets_itself_in_value_and_slope(scene, face, how, last_frame):
    dab(face)
    key(face, "Smile", {1: 0, 10: 1, 22: 1, 25: 0})
    turn_head(face, {1: (0, 0.3, 0), 13: (0, -0.3, 0), 25: (0, 0.3, 0)})
    cycles = [
        curve for owner in (face.data.shape_keys, face.parent) for curve in actions.curves(actions.playing(owner))
    ]
    for curve in cycles:
        curve.modifiers.new("CYCLES")
    scene.frame_end = 80
    ops.simulate()
    steady = vertices(face, range(49, 49 + last_frame))

    ops.clear_bake()
    for curve in cycles:
        curve.modifiers[0].mute = face.face_dynamics.loop = how == "setting"
    scene.frame_end = last_frame
    ops.simulate()
    assert np.abs(vertices(face, all_frames()) - steady).max() < 2e-5


@pytest.mark.slow
@pytest.mark.parametrize("change", ["centimetres", "scaled", "subdivided", "lying in an import's axes"])
def test_the_motion_does_not_depend_on_units_scale_axes_or_subdivision(scene, face, change):
    def perform(face, scale):
        dab(face, scale=scale)
        key(face, "Smile", {5: 0, 7: 1})
        for frame, euler in SHAKE.items():
            face.parent.rotation_euler = euler
            face.parent.keyframe_insert("rotation_euler", frame=frame)
        return secondary(face)[1][:, :count] @ np.array(face.matrix_basis.to_3x3()).T / scale

    count = len(face.data.vertices)
    expected = perform(face, 1)
    ops.add_sample_head()
    other = bpy.context.view_layer.objects.active
    scale = {"centimetres": 100, "scaled": 7}.get(change, 1)
    if change == "centimetres":
        other.data.transform(np.diag([100.0, 100, 100, 1]), shape_keys=True)
    elif change == "scaled":
        other.scale = (scale,) * 3
    elif change == "subdivided":
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.subdivide()
        bpy.ops.object.mode_set(mode="OBJECT")
    else:
        other.rotation_euler.x = np.pi / 2
        other.data.transform(other.matrix_basis.inverted(), shape_keys=True)
    scene.frame_set(1)
    error = np.linalg.norm(perform(other, scale) - expected) / np.linalg.norm(expected)
    assert error < (0.1 if change == "subdivided" else 0.01)


def test_with_no_input_nothing_moves(face):
    assert not secondary(face)[1].any()
    assert not curves_of(face)


@pytest.mark.slow
@pytest.mark.parametrize("speed", [1, 30])
@pytest.mark.parametrize("damping", [0.02, 2])
def test_extreme_settings_and_a_cut_stay_finite_and_in_range(face, speed, damping):
    settings = face.face_dynamics
    settings.speed, settings.damping, settings.amount, settings.inertia, settings.gravity = speed, damping, 5, 5, 5
    dab(face)
    key(face, "Smile", {5: -1, 5.01: 2})
    turn_head(face, {8: (0, 0, 0), 8.01: (2, 2, 2)})
    ops.simulate()
    for name, curve in curves_of(face).items():
        assert np.abs(actions.read_points(curve)[:, 1]).max() <= blocks(face)[name].slider_max + 1e-4


def test_a_camera_cut_that_moves_the_character_does_not_fling_the_face(face):
    for frame, x in {1: 0, 10: 25}.items():
        face.parent.location.x = x
        face.parent.keyframe_insert("location", frame=frame)
    for curve in actions.curves(actions.playing(face.parent)):
        curve.keyframe_points[0].interpolation = "CONSTANT"
    assert np.abs(secondary(face)[1]).max() < 0.001


@pytest.mark.slow
def test_amount_scales_the_secondary_motion_and_speed_its_frequency(scene, face):
    scene.render.fps, scene.frame_end = 120, 100
    vertex = dab(face, "browInnerUp", (0, 0, 0.005))
    key(face, "Smile", {5: 0, 9: 1})

    def wobble(**changes):
        face.face_dynamics.preset = "NATURAL"
        for name, value in changes.items():
            setattr(face.face_dynamics, name, value)
        added = secondary(face)[1][:, vertex, 2]
        ops.clear_bake()
        return added

    def half_period(added):
        return np.diff(np.flatnonzero(np.diff(added[9:] > 0))[:2])[0]

    usual = wobble()
    assert wobble(amount=0.5) == pytest.approx(usual / 2, abs=1e-5)
    assert half_period(wobble(speed=3)) == pytest.approx(2 * half_period(usual), abs=2)
    assert half_period(usual) == pytest.approx(120 / 6 / 2, rel=0.25)


@pytest.mark.slow
def test_softness_and_mass_groups_decide_where_and_how_much_it_jiggles(face):
    turn_head(face, SHAKE)
    x = vertices(face, [1])[0, :, 0]
    face.vertex_groups.new(name="Left").add(np.flatnonzero(x > 0.02).tolist(), 1, "REPLACE")

    def left_over_right(setting):
        setattr(face.face_dynamics, setting, "Left")
        added = secondary(face)[1]
        ops.clear_bake()
        setattr(face.face_dynamics, setting, "")
        return added[:, x > 0.04].std() / added[:, x < -0.04].std()

    assert left_over_right("softness_group") > 10
    assert left_over_right("mass_group") > 3
