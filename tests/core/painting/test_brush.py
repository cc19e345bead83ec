import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import nnls
from support.sheets import VIEW, paint, sheet

from face_dynamics.core.geometry.surface import unit
from face_dynamics.core.geometry.surface_points import closest_point, ray_hit
from face_dynamics.core.painting.brush import mirrored, slide
from face_dynamics.core.painting.footprint import falloff_along_skin, mirror_map
from face_dynamics.core.painting.glyphs import arrow_lines, arrow_nodes, heat_triangles
from face_dynamics.core.painting.solver import PanelSolver, postorder
from face_dynamics.core.painting.strokes import Brush, MuscleCanvas

FLAT = sheet()


def blank(tissue=FLAT):
    points = tissue.skin.points
    return MuscleCanvas(PanelSolver(tissue), 0 * points, points, np.tile(np.eye(3), (len(points), 1, 1)))


def moved(canvas, x, y):
    skin = canvas.skin
    return closest_point(skin.points, skin.triangles, np.array([x, y, 0])).sample(canvas.points - skin.points)


@given(st.integers(0, 1000))
def test_the_nearest_spot_is_the_least_squares_one(seed):
    rng = np.random.default_rng(seed)
    points, location, triangles = rng.normal(size=(9, 3)), rng.normal(size=3), np.arange(9).reshape(3, 3)
    gaps = [nnls(np.vstack([points[t].T, [1e5] * 3]), [*location, 1e5])[1] for t in triangles]
    found = closest_point(points, triangles, location).sample(points)
    assert np.linalg.norm(found - location) == pytest.approx(min(gaps), abs=1e-6)


def test_a_ray_meets_the_nearer_of_two_surfaces_and_nothing_behind_it():
    skin = FLAT.skin
    points = np.vstack([skin.points, skin.points + np.array([0, 0, 0.1])])
    triangles = np.vstack([skin.triangles, skin.triangles + len(skin.points)])
    spot = ray_hit(points, triangles, np.array([-0.09, 0.013, 1.1]), unit(np.array([0.1, 0, -1])))
    assert spot.sample(points) == pytest.approx([0.01, 0.013, 0.1])
    assert ray_hit(points, triangles, np.array([0, 0, 1.0]), -VIEW) is None


def test_falloff_does_not_jump_from_one_lip_to_the_other():
    skin = sheet(mouth=True).skin
    weights = falloff_along_skin(skin, closest_point(skin.points, skin.triangles, np.zeros(3)), 0.03)
    assert weights.max() == 1
    assert not weights[skin.points[:, 1] > 0.001].any()


@pytest.mark.slow
@given(st.floats(-0.05, 0.05), st.floats(-0.02, 0.02), st.floats(-0.02, 0.02), st.floats(0.0005, 0.05))
def test_pulled_skin_stays_under_the_pointer_at_any_radius(x, right, up, radius):
    canvas = paint(blank(), Brush(), (x, 0.011), (x + right, 0.011 + up), radius=radius)
    assert moved(canvas, x, 0.011) == pytest.approx([right, up, 0], abs=1e-8)
    assert canvas.response == pytest.approx(FLAT.respond(canvas.density), abs=1e-10)


@pytest.mark.parametrize(
    ("brush", "pressure", "share"), [(Brush(strength=0.5), 1, 0.5), (Brush(), 0.25, 0.25), (Brush(invert=True), 1, -1)]
)
def test_strength_pressure_and_ctrl_scale_a_pull(brush, pressure, share):
    canvas = paint(blank(), brush, (0, 0), (0, 0.01), pressure=pressure)
    assert moved(canvas, 0, 0) == pytest.approx([0, 0.01 * share, 0], abs=1e-8)


def test_a_drag_slides_along_slanted_skin_and_looks_the_same_on_screen():
    normal, drag = unit(np.array([1.0, 0, 1])), np.array([0.01, 0.02, 0])
    assert slide(drag, normal, VIEW) == pytest.approx([0.01, 0.02, -0.01])
    assert slide(drag, np.array([1.0, 0, 0]), VIEW) == pytest.approx(drag)


@pytest.mark.parametrize("mode", ["PULL", "PUSH", "PINCH"])
def test_mirror_works_where_the_two_sides_have_different_topology(mode):
    canvas = paint(blank(sheet(jitter=0.0015)), Brush(mode, mirror=True), (0.035, 0), (0.04, 0.005))
    left, right = moved(canvas, 0.037, 0), moved(canvas, -0.037, 0) * [-1, 1, 1]
    assert np.linalg.norm(left - right) < 0.2 * np.linalg.norm(left)


def test_mirroring_twice_gives_the_same_force():
    density, mirror = np.random.default_rng(0).normal(size=FLAT.skin.points.shape), mirror_map(FLAT.skin)
    assert mirrored(FLAT.skin, mirror, mirrored(FLAT.skin, mirror, density)) == pytest.approx(density)


@pytest.mark.slow
@given(st.floats(0, 0.01))
def test_a_mirrored_pull_by_the_midline_stays_bounded(x):
    canvas = paint(blank(), Brush(mirror=True), (x, 0), (x + 0.005, 0.005))
    assert moved(canvas, x, 0)[1] == pytest.approx(0.005, rel=0.05)
    assert abs(canvas.response).max() < 0.04


def test_a_mirrored_push_on_the_midline_is_not_doubled():
    one, both = (paint(blank(), Brush("PUSH", mirror=mirror), (0, 0), (0, 0.01)) for mirror in (False, True))
    assert moved(both, 0, 0)[2] == pytest.approx(moved(one, 0, 0)[2], rel=0.1)


def test_a_push_goes_outwards_and_does_not_depend_on_how_often_the_mouse_reports():
    slow, fast = (moved(paint(blank(), Brush("PUSH"), (-0.02, 0), (0.02, 0), steps), 0, 0)[2] for steps in (2, 40))
    assert slow > 0.0005
    assert fast == pytest.approx(slow, rel=0.1)


def test_a_pinch_gathers_both_lips():
    canvas = paint(blank(sheet(mouth=True)), Brush("PINCH"), (0, -0.001), (0, -0.001), radius=0.04)
    for x, y in [(0.02, 0.012), (-0.02, 0.012), (0.02, -0.012), (-0.02, -0.012)]:
        assert moved(canvas, x, y)[:2] @ [x, y] < 0


def test_smoothing_lowers_the_peak_and_keeps_the_total():
    canvas = paint(blank(), Brush(), (0, 0), (0, 0.001), radius=0.005)
    before = canvas.density
    paint(canvas, Brush("SMOOTH"), (0, 0), (0.01, 0))
    assert canvas.density.max() < 0.5 * before.max()
    assert FLAT.skin.areas @ canvas.density == pytest.approx(FLAT.skin.areas @ before)


def test_erasing_takes_away_only_what_is_under_the_brush():
    canvas = paint(blank(), Brush(mirror=True), (0.04, 0), (0.04, 0.005), radius=0.01)
    before, left = canvas.density, FLAT.skin.points[:, 0] > 0
    paint(canvas, Brush("ERASE"), (0.02, 0), (0.06, 0), radius=0.025)
    assert abs(canvas.density[left]).max() < 0.1 * abs(before).max()
    assert np.array_equal(canvas.density[~left], before[~left])


def test_heat_and_arrows_show_where_and_which_way_the_force_acts_in_the_world():
    nodes = arrow_nodes(FLAT.skin)
    assert not len(heat_triangles(blank())[0])
    assert not len(arrow_lines(blank(), nodes, VIEW))
    turn = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])
    canvas = blank()
    canvas.points, canvas.jacobians = canvas.points @ turn.T, canvas.jacobians @ turn
    paint(canvas, Brush(), (0.03, 0), (0.035, 0))
    arrows = arrow_lines(canvas, nodes, VIEW).reshape(-1, 6, 3)
    assert len(arrows) > 3
    assert unit(arrows[:, 1] - arrows[:, 0])[:, 0].min() > 0.99
    assert np.linalg.norm(heat_triangles(canvas)[0] - [0.033, 0, 0], axis=1).max() < 0.03


@pytest.mark.parametrize("tissue", [FLAT, sheet(jitter=0.001, mouth=True)])
def test_the_panels_balance_local_and_spread_forces(tissue):
    densities = np.random.default_rng(0).normal(size=(3, len(tissue.softness), 3))
    densities[0, 40:] = densities[1, :-40] = 0
    solver = PanelSolver(tissue)
    for density, together in zip(densities, solver.respond(densities), strict=True):
        exact = sparse.linalg.spsolve(tissue.stiffness.tocsc(), (density * tissue.skin.areas[:, None]).ravel())
        for found in (together, solver.respond(density)):
            assert np.abs(found.ravel() - exact).max() < 1e-10 * np.abs(exact).max()


@pytest.mark.parametrize("column", [[1, 1, 1, 0], [1, 1, 0, 1], [1, 0, 1, 1]])
@pytest.mark.parametrize("last", [[0, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]])
def test_a_factor_whose_fill_cancelled_stays_triangular_in_postorder(column, last):
    lower = np.eye(4)
    lower[3], lower[:, 0] = last, column
    order = postorder(sparse.csc_array(lower))
    assert sorted(order) == [0, 1, 2, 3]
    assert not np.triu(lower[order][:, order], 1).any()
