import numpy as np

from face_dynamics.core.dynamics.inertia import _inverses


def test_poses_are_inverted_as_lapack_does_and_a_hidden_one_gives_the_identity():
    poses = np.random.default_rng(0).normal(size=(20, 3, 4))
    expected = np.linalg.inv(poses[..., :3])
    poses[7], expected[7] = 0, np.eye(3)
    np.testing.assert_allclose(_inverses(poses), expected, rtol=1e-9)
