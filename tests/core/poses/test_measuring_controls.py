"""The Jacobian and the solver, on rigs that are plain functions."""

import numpy as np
import pytest
from scipy.optimize import minimize

from face_dynamics.core.poses.jacobian import ControlRanges, measure_jacobian
from face_dynamics.core.poses.least_squares import bounded_lasso
from face_dynamics.core.progress import no_progress

PLACES = np.linspace(0, 1, 200)
FACE, STILL = PLACES < 0.8, PLACES > 0.9


def bump(at, axis=0):
    return np.outer(np.maximum(1 - np.abs(PLACES - at) / 0.04, 0), np.eye(3)[axis])


def measure(deform, owners, is_slider=False, is_near=True, limits=(-np.inf, np.inf)):
    ones = np.ones(len(owners), bool)
    limits = np.tile(limits, (len(owners), 1))
    controls = ControlRanges(np.array(owners), 1.0 * ones, limits, ones, ones & is_slider, ones & is_near)
    return measure_jacobian(deform, controls, FACE, STILL, no_progress)


def test_controls_that_move_different_skin_are_measured_together():
    jacobian, tried = np.array([bump(at, axis) for at in np.linspace(0.05, 0.75, 15) for axis in range(3)]), []

    def deform(offsets):
        tried.append(offsets)
        return np.tensordot(offsets, jacobian, 1)

    columns = sorted(measure(deform, np.arange(45) // 3), key=lambda column: column.channel)
    np.testing.assert_allclose([column.motion for column in columns], jacobian, atol=0.02)
    assert len(tried) < 25


def test_of_distant_controls_only_the_one_that_moves_the_face_alone_is_kept():
    jacobian = np.zeros((64, len(PLACES), 3))
    jacobian[5], jacobian[20], jacobian[40] = 1, bump(0.95), bump(0.3)
    columns = measure(lambda offsets: np.tensordot(offsets, jacobian, 1), np.arange(64), is_near=False)
    assert [column.channel for column in columns] == [40]


@pytest.mark.parametrize("travel", [0.003, 0.1, 1.5])
def test_a_slider_with_no_limit_is_measured_each_way_as_far_as_it_does_anything(travel):
    def deform(offsets):
        up, down = np.clip([offsets[0] / travel, -2 * offsets[0] / travel], 0, 1)
        return 0.01 * (up * bump(0.2) + down * bump(0.6))

    down, up = measure(deform, [0], is_slider=True)
    assert (down.low, down.high, up.low, up.high) == pytest.approx((-travel / 2, 0, 0, travel))
    np.testing.assert_allclose([down.motion * down.low, up.motion * up.high], [bump(0.6) / 100, bump(0.2) / 100])


def test_a_bone_that_a_driver_reads_has_no_full_travel():
    columns = measure(lambda offsets: offsets[0] * bump(0.2), [0], is_slider=True)
    assert [column.has_end for column in columns] == [False, False]


def test_a_control_that_is_limited_to_one_side_is_nudged_that_way():
    (column,) = measure(lambda offsets: offsets[0].clip(-0.01, 0) * bump(0.2), [0], limits=(-0.01, 0))
    np.testing.assert_allclose(column.motion, bump(0.2), atol=0.02)
    assert (column.low, column.high) == (-0.01, 0)


def test_the_bounded_lasso_agrees_with_a_general_optimiser():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(30, 12)) * random.uniform(0.3, 5, 12)
    hessian, rhs = matrix.T @ matrix, 3 * random.normal(size=30) @ matrix

    def cost(parts):
        x = parts[:12] - parts[12:]
        return x @ hessian @ x / 2 - rhs @ x + 10 * parts.sum()

    parts = minimize(cost, np.zeros(24), bounds=[(0, 0.2)] * 12 + [(0, 0.05)] * 12, tol=1e-12).x
    (found,) = bounded_lasso(hessian, rhs[None], np.array(10), np.array(-0.05), np.array(0.2))
    np.testing.assert_allclose(found, parts[:12] - parts[12:], atol=1e-3)
    assert (found == 0).any()
    assert np.isclose(found, -0.05).any()
