import numpy as np
import pytest
from support.depth_scenes import CAMERA, SHAPE, ellipsoid, joined

from face_dynamics.core.geometry.raster import outer_vertices, paint, rasterise

ROWS, COLUMNS = np.indices(SHAPE)
X, Y = (COLUMNS - CAMERA.cx) / CAMERA.fx, (ROWS - CAMERA.cy) / CAMERA.fy


def test_a_slanted_plane_has_the_depth_of_its_equation():
    corners = np.array([(x, y, 1 + 0.3 * x - 0.1 * y) for x, y in ((-2, -2), (2, -2), (2, 2), (-2, 2))])
    depth = rasterise(corners, np.array([[0, 1, 2], [0, 2, 3]]), CAMERA, SHAPE)
    assert np.allclose(depth, 1 / (1 - 0.3 * X + 0.1 * Y))


def test_a_ball_shows_its_near_side_and_nothing_shows_from_behind_the_camera():
    depth = rasterise(*joined([ellipsoid((0, 0, z), 0.1, 60) for z in (0.6, -0.3)]), CAMERA, SHAPE)
    hit = np.isfinite(depth)
    radii = np.sqrt((X * depth)[hit] ** 2 + (Y * depth)[hit] ** 2 + (depth[hit] - 0.6) ** 2)
    assert radii == pytest.approx(0.1, abs=3e-4)
    assert depth[hit].max() < 0.6
    assert hit.sum() == pytest.approx(np.pi * CAMERA.fx**2 * 0.1**2 / (0.6**2 - 0.1**2), rel=0.01)


def test_chosen_pixels_are_drawn_as_in_the_whole_image_and_no_others():
    ball, chosen = ellipsoid((0, 0, 0.6), 0.1), np.random.default_rng(0).random(SHAPE) < 0.05
    depth = rasterise(*ball, CAMERA, SHAPE, np.flatnonzero(chosen))
    np.testing.assert_array_equal(depth, np.where(chosen, rasterise(*ball, CAMERA, SHAPE), np.inf))
    assert np.isfinite(depth).any()


def test_painted_positions_are_those_of_the_nearest_surface():
    balls = joined([ellipsoid((0, 0, 0.6), 0.1), ellipsoid((0.1, 0, 0.9), 0.15)])
    depth = np.nan_to_num(rasterise(*balls, CAMERA, SHAPE), posinf=np.nan)
    np.testing.assert_allclose(
        paint(*balls, balls.points, CAMERA, SHAPE), np.dstack([X * depth, Y * depth, depth]), atol=1e-9
    )


def test_a_ball_inside_another_is_not_outer():
    outer = outer_vertices(*joined([ellipsoid((0, 0, 0), radius) for radius in (0.1, 0.09)])).reshape(2, -1)
    assert outer[0].all()
    assert not outer[1].any()
