import numpy as np

from face_dynamics.core.dynamics.shots.inertia import _inverses, gravity_change
from face_dynamics.core.skin.head import Head


def test_poses_are_inverted_as_lapack_does_and_a_hidden_one_gives_the_identity():
    poses = np.random.default_rng(0).normal(size=(20, 3, 4))
    expected = np.linalg.inv(poses[..., :3])
    poses[7], expected[7] = 0, np.eye(3)
    np.testing.assert_allclose(_inverses(poses), expected, rtol=1e-9)


def test_a_head_that_is_scaled_to_nothing_does_not_sag_whichever_axis_is_up():
    head = Head(np.zeros(3), 0.15, np.array([0.0, 1, 0]), 0, 0)
    upright = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0]])
    assert not gravity_change(np.array([upright, 0 * upright]), head).any()
