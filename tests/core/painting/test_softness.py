import numpy as np
import pytest
from support.sheets import VIEW, paint, sheet

from face_dynamics.core.painting.softness import SoftnessCanvas, map_colours, scale_colours
from face_dynamics.core.painting.strokes import Brush

SKIN = sheet().skin
X, Y = SKIN.points[:, :2].T
ACROSS = (0.04, -0.04), (0.04, 0.04)
ON_PATH = np.hypot(X - 0.04, Y).argmin()


def flesh(base):
    return SoftnessCanvas(SKIN, base + 0 * X, 0 * X, SKIN.points, np.tile(np.eye(3), (len(X), 1, 1)))


@pytest.mark.parametrize(
    ("brush", "base", "least", "most"),
    [
        (Brush("LOOSEN"), 0, 0.08, 0.2),
        (Brush("LOOSEN"), 0.03, 0.15, 0.35),
        (Brush("FIRM", invert=True), 0.03, 0.15, 0.35),
        (Brush("LOOSEN", strength=0.2), 0.03, 0.04, 0.07),
        (Brush("FIRM"), 1, 0.35, 0.55),
        (Brush("LOOSEN", invert=True), 1, 0.35, 0.55),
    ],
)
def test_one_pass_makes_a_step_that_suits_thin_skin_and_loose_flesh(brush, base, least, most):
    canvas = paint(flesh(base), brush, *ACROSS)
    assert least < canvas.softness[ON_PATH] < most
    assert not canvas.offsets[np.abs(X - 0.04) > 0.021].any()


def test_paint_stops_at_the_ends_of_the_scale_and_comes_off_them_at_once():
    canvas = flesh(0.5)
    for mode, back, end in (("LOOSEN", "FIRM", 1), ("FIRM", "LOOSEN", 0)):
        for _ in range(6):
            paint(canvas, Brush(mode), *ACROSS)
        assert 0.5 + canvas.offsets[ON_PATH] == end
        assert abs(paint(canvas, Brush(back), *ACROSS).softness[ON_PATH] - end) > 0.08


def test_a_stroke_does_not_depend_on_how_often_the_mouse_reports():
    few, many = (paint(flesh(0.1), Brush("LOOSEN"), *ACROSS, steps=steps).softness for steps in (4, 60))
    assert few == pytest.approx(many, abs=0.02)


def test_mirror_paints_both_sides_and_the_midline_once():
    both = paint(flesh(0.1), Brush("LOOSEN", mirror=True), *ACROSS).softness.reshape(41, 41)
    assert both.max() > 0.3 and both == pytest.approx(both[::-1], abs=0.01)
    once, twice = (paint(flesh(0.1), Brush("LOOSEN", mirror=on), (0, -0.04), (0, 0.04)) for on in (False, True))
    assert twice.softness[X == 0] == pytest.approx(once.softness[X == 0], abs=1e-6)


def test_smoothing_evens_out_the_automatic_map_too():
    base = np.where(X > 0.041, 1.0, 0.0)
    canvas = paint(flesh(base), Brush("SMOOTH"), *ACROSS)
    assert np.ptp(canvas.softness[np.hypot(X - 0.042, Y) < 0.005]) < 0.5


def test_erasing_goes_all_the_way_back_and_only_under_the_brush():
    canvas = flesh(0.1)
    canvas.offsets = np.where(X > 0, 0.5, 1e-4)
    for _ in range(3):
        paint(canvas, Brush("ERASE"), *ACROSS)
    assert canvas.offsets[ON_PATH] == 0
    assert (canvas.offsets[X < 0] == 1e-4).all()


def test_colours_grow_lighter_with_softness_and_tell_a_forehead_from_a_chin():
    assert (np.diff(scale_colours(np.linspace(0, 1, 50))[:, :3] @ (0.21, 0.72, 0.07)) > 0).all()
    assert np.linalg.norm(np.diff(scale_colours(np.array([0, 0.03, 0.1])), axis=0), axis=1).min() > 0.15


def test_skin_that_faces_the_view_has_the_legends_colour_and_darkens_as_it_turns_away():
    softness = np.linspace(0, 1, len(X))
    facing, turned = (map_colours(SKIN, softness, SKIN.points, view) for view in (VIEW, np.array([0.8, 0, 0.6])))
    assert facing == pytest.approx(scale_colours(softness))
    assert (turned[:, :3] < facing[:, :3]).all()
