"""Force fields against Blender's own particles, and the load that they put on the flesh."""

from itertools import product

import bpy
import numpy as np
import pytest
from mathutils import Vector
from support.baking import vertices

from face_dynamics.core.dynamics.controls import PRESETS
from face_dynamics.core.geometry.surface import area_vectors, lengths
from face_dynamics.core.geometry.surface_fields import factor_spd
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.simulation.fields import sample_airflow, sample_fields
from face_dynamics.face_dynamics_addon.simulation.source import sample_face

POINTS = np.random.default_rng(0).uniform(-2, 2, (400, 3))
BACKWARD, SIDEWAYS = (0, 1, 0), (1, 0, 0)


def add_field(kind="WIND", towards=BACKWARD, location=(0, -1, 0.1), **settings):
    bpy.ops.object.effector_add(type=kind, location=location)
    obj = bpy.context.object
    obj.rotation_euler = Vector(towards).to_track_quat("Z", "Y").to_euler()
    for name, value in settings.items():
        setattr(obj.field, name, value)
    return obj


def felt_by_particles(scene):
    """The acceleration of particles of unit mass that are let go at POINTS."""
    cloud = bpy.data.objects.new("Cloud", bpy.data.meshes.new("Cloud"))
    cloud.data.from_pydata(POINTS, [], [])
    scene.collection.objects.link(cloud)
    settings = cloud.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.emit_from, settings.use_emit_random = len(POINTS), "VERT", False
    settings.frame_start = settings.frame_end = 1
    settings.normal_factor, settings.integrator, scene.use_gravity = 0, "EULER", False
    for frame in (1, 2):
        scene.frame_set(frame)
    particles = cloud.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0].particles
    assert np.allclose([each.location for each in particles], POINTS, atol=0.02)
    return np.array([each.velocity for each in particles]) / settings.timestep


def computed(obj, scene, seconds=0.0):
    (field,) = sample_fields([obj], scene, np.array([2.0]))
    return field.force(np.array([0]), np.array([seconds]), POINTS[None])[0]


LIMITS = {"use_min_distance": True, "distance_min": 0.5, "use_max_distance": True, "distance_max": 1.8}
RADIAL = {"use_radial_min": True, "use_radial_max": True, "radial_falloff": 0.4}


@pytest.mark.parametrize(
    ("kind", "shape"), [*product(["WIND", "FORCE", "VORTEX"], ["POINT", "PLANE"]), ("FORCE", "LINE")]
)
@pytest.mark.parametrize(
    "settings",
    [
        {"falloff_power": 1.5, **LIMITS},
        {
            "z_direction": "NEGATIVE",
            "use_gravity_falloff": True,
            "distance_max": 1,
            "distance_min": 1,
            "falloff_power": 1,
        },
        {"falloff_type": "TUBE", "falloff_power": 2, "radial_min": 0.4, "radial_max": 1.5, **LIMITS, **RADIAL},
        {"falloff_type": "CONE", "z_direction": "POSITIVE", "radial_min": 20, "radial_max": 60, **RADIAL},
    ],
    ids=["sphere", "behind", "tube", "cone"],
)
def test_a_field_is_what_blenders_particles_feel(scene, kind, shape, settings):
    obj = add_field(kind, (0.3, 1, 0.5), (0.2, -0.3, 0.1), shape=shape, strength=-2.5, flow=0, **settings)
    obj.scale = (2, 1, 3)
    felt = felt_by_particles(scene)
    assert (lengths(felt) > 0.01).sum() > 20
    assert computed(obj, scene) == pytest.approx(felt, rel=2e-3, abs=1e-3)


def test_turbulence_is_as_strong_and_as_coarse_as_blenders(scene):
    obj = add_field("TURBULENCE", strength=3, size=1.5)
    gaps = lengths(POINTS[:, None] - POINTS)
    near = np.nonzero((gaps > 0) & (gaps < 0.3))
    felt, ours = felt_by_particles(scene), computed(obj, scene)
    assert ours.std() == pytest.approx(felt.std(), rel=0.25)
    assert np.diff(ours[near,], axis=0).std() == pytest.approx(np.diff(felt[near,], axis=0).std(), rel=0.3)


def test_noise_is_as_strong_as_blenders_and_follows_the_seed(scene):
    obj = add_field(strength=2, noise=4, flow=0, seed=3)
    felt = felt_by_particles(scene)[:, 1]
    gusts = np.array([computed(obj, scene, seconds)[0, 1] for seconds in np.linspace(0, 20, 200)])
    assert (gusts.mean(), gusts.std()) == pytest.approx((felt.mean(), felt.std()), rel=0.15)
    assert computed(obj, scene)[0, 1] == gusts[0]
    obj.field.seed = 4
    assert computed(obj, scene)[0, 1] != gusts[0]


def airflow_on(obj, scene, frames=24):
    scene.frame_end = frames
    face = Face(obj)
    return face, sample_airflow(face, scene, sample_face(face, scene))


def steady(obj, scene, places=range(0, 115, 6)):
    """The face, and where the load at each place in the shot would hold its skin."""
    face, airflow = airflow_on(obj, scene)
    forces = np.array([airflow(place) for place in places]) * face.anatomy.skin.areas[:, None]
    solve = factor_spd(face.touched_skin().stiffness).solve
    return face, np.array([solve(each.ravel()).reshape(-1, 3) for each in forces])


@pytest.mark.slow
def test_a_wind_of_five_just_shows_and_a_gale_levels_off(face, scene):
    wind, reached = add_field(), []
    for wind.field.strength in (5, 50, 1000, 100_000):
        reached.append(1000 * steady(face, scene)[1].mean(axis=0)[:, 1].max())
    assert 0.6 < reached[0] < 1.5
    assert 3 * reached[0] < reached[1] < 0.7 * reached[2]
    assert 7 < reached[2] < reached[3] < 12


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["Lean", "Heavy"])
def test_a_gale_from_any_side_neither_folds_the_skin_nor_presses_it_to_the_bone(face, scene, preset):
    face.face_dynamics.fullness = next(each.controls.fullness for each in PRESETS if each.name == preset)
    wind = add_field(strength=1000)
    for frame, angles in ((1, (-2.5, 0, -2)), (24, (-0.5, 0, 5))):
        wind.rotation_euler = angles
        wind.keyframe_insert("rotation_euler", frame=frame)
    read, moves = steady(face, scene, range(0, 115, 2))
    skin = read.anatomy.skin
    rest = area_vectors(skin.points, skin.triangles)
    for move in moves:
        assert ((area_vectors(skin.points + move, skin.triangles) * rest).sum(axis=1) > 0.2 * lengths(rest) ** 2).all()
        assert (-(move * skin.normals).sum(axis=1) < 0.6 * np.maximum(read.flesh_depth, 0.002)).all()


def test_the_lee_feels_little_and_hidden_skin_nothing(face, scene):
    add_field(towards=SIDEWAYS, strength=50)
    read, airflow = airflow_on(face, scene)
    load, hidden, across = lengths(airflow(0)), np.isinf(read.flesh_depth), read.anatomy.skin.normals[:, 0]
    assert hidden.any() and not load[hidden].any()
    assert load[across > 0.8].max() < 0.2 * load[~hidden & (across < -0.8)].max()


@pytest.mark.slow
def test_ripples_come_with_a_gale_and_need_few_shapes(face, scene):
    wind = add_field(strength=5)
    assert np.ptp(steady(face, scene)[1], axis=0).max() < 0.0002
    wind.field.strength = 1000
    moves = steady(face, scene)[1].reshape(20, -1)
    assert np.ptp(moves, axis=0).max() > 0.003
    shapes = np.linalg.svd(moves, full_matrices=False)[2][:8]
    assert np.abs(moves - moves @ shapes.T @ shapes).max() < 0.0001


@pytest.mark.slow
def test_the_load_keeps_the_fleshs_time_at_any_frame_rate(face, scene):
    add_field(strength=200, noise=10)
    add_field("TURBULENCE", strength=100, size=0.2)
    usual = airflow_on(face, scene)[1]
    assert np.abs(usual(30) - usual(24)).max() > 0.003
    scene.render.fps = 50  # 100 samples a second, not 120
    assert airflow_on(face, scene)[1](25) == pytest.approx(usual(30), abs=1e-6)
    scene.render.fps, face.face_dynamics.time_scale = 24, 0.25
    assert airflow_on(face, scene)[1](80) == pytest.approx(usual(20), abs=1e-6)


@pytest.mark.slow
def test_keyed_strength_and_a_moving_parent_are_followed(face, scene):
    wind = add_field(towards=SIDEWAYS)
    wind.parent = fan = bpy.data.objects.new("Fan", None)
    scene.collection.objects.link(fan)
    for frame, strength, turn in ((1, 0, 0), (8, 50, 0), (24, 50, np.pi)):
        wind.field.strength, fan.rotation_euler.z = strength, turn
        wind.keyframe_insert("field.strength", frame=frame)
        fan.keyframe_insert("rotation_euler", frame=frame)
    calm, rightward, leftward = steady(face, scene, (0, 35, 115))[1]
    assert not calm.any()
    assert rightward[:, 0].max() > max(0.002, 3 * -rightward[:, 0].min())
    assert leftward[:, 0].min() < -0.002


@pytest.mark.slow
def test_a_turned_giant_feels_the_same_wind_in_its_own_space(face, scene):
    wind = add_field(strength=30)
    upright = steady(face, scene)[1]
    face.parent.scale, face.parent.rotation_euler.z, wind.rotation_euler.z = (9, 9, 9), 1, wind.rotation_euler.z + 1
    bpy.context.view_layer.update()
    assert np.abs(steady(face, scene)[1] - upright).max() < 1e-5


@pytest.mark.parametrize(
    "change",
    [
        lambda face, wind: setattr(face.face_dynamics, "use_fields", False),
        lambda face, wind: setattr(face.face_dynamics, "field_weight", 0),
        lambda face, wind: setattr(wind, "hide_viewport", True),
        lambda face, wind: setattr(wind.field, "type", "MAGNET"),
        lambda face, wind: setattr(wind.field, "use_max_distance", True),
        lambda face, wind: setattr(wind.field, "apply_to_location", False),
    ],
    ids=["switched off", "no weight", "disabled", "another kind", "out of reach", "only turns things"],
)
def test_a_field_that_does_not_reach_the_face_gives_no_airflow(face, scene, change):
    change(face, add_field(strength=100, distance_max=0.5))
    assert airflow_on(face, scene)[1] is None


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["NATURAL", "CARTOON"])
def test_baked_cheeks_go_further_downwind_as_the_wind_grows_and_never_fold(face, scene, preset):
    scene.frame_end, face.face_dynamics.preset = 16, preset
    rest, triangles = vertices(face, [1])[0], np.array([each.vertices for each in face.data.loop_triangles])
    cheeks = lengths(np.abs(rest) - (0.048, 0.083, 0.1)) < 0.012
    cheeks &= rest[:, 1] < 0
    wind, reached = add_field(), []
    bpy.context.view_layer.objects.active = face
    for wind.field.strength in (5, 50, 1000):
        bpy.ops.face_dynamics.simulate()
        blown = vertices(face, range(1, 17))
        reached.append((blown - rest)[:, cheeks, 1].mean())
        assert all(
            ((area_vectors(each, triangles) * area_vectors(rest, triangles)).sum(axis=1) > 0).all() for each in blown
        )
    assert 0.0004 < reached[0] < 0.3 * reached[1] < 0.2 * reached[2]
    assert np.ptp(blown[:, cheeks], axis=0).max() > 0.003
