import numpy as np
from scipy.linalg import block_diag, cholesky
from scipy.optimize import lsq_linear

from face_dynamics.core.tracking.depth.least_squares import MAX_WEIGHT, solve_tied_box_qps


def test_a_tied_sequence_agrees_with_scipy_on_the_whole_problem():
    rng, frames, channels = np.random.default_rng(0), 12, 6
    jacobians, ties = rng.normal(size=(frames, channels, 20)), rng.uniform(0, 60, (frames - 1, channels))
    hessians = jacobians @ jacobians.swapaxes(1, 2)
    rhs = (hessians @ rng.uniform(-1, 2.2, channels)) + rng.normal(0, 8, (frames, channels))
    changes = np.kron(np.diff(np.eye(frames), axis=0), np.eye(channels))
    root = cholesky(block_diag(*hessians) + changes.T * ties.ravel() @ changes)
    exact = lsq_linear(root, np.linalg.solve(root.T, rhs.ravel()), (0, MAX_WEIGHT), "bvls").x
    assert (exact.min(), exact.max()) == (0, MAX_WEIGHT)
    np.testing.assert_allclose(solve_tied_box_qps(hessians, rhs, ties, 0 * rhs).ravel(), exact, atol=0.02)
