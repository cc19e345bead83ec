import numpy as np

from face_dynamics.core.tracking.depth.refinement import _noise_variances


def test_skin_that_a_hand_covers_raises_the_noise_of_the_rest_only_a_little():
    residuals = np.random.default_rng(0).normal(0, 0.001, (300, 500))
    clear = _noise_variances(np.ones_like(residuals), residuals)
    residuals[:, :50] = 0.05
    covered = _noise_variances(np.ones_like(residuals), residuals)
    assert covered[:50].min() > 0.04**2
    assert (covered / clear)[50:].max() < 1.4


def test_a_few_samples_on_the_outline_leave_the_noise_of_a_short_take_as_it_is():
    residuals = np.random.default_rng(0).normal(0, 0.0005, (40, 500))
    clear = _noise_variances(np.ones_like(residuals), residuals)
    residuals[::2, :5] = -0.1
    assert (_noise_variances(np.ones_like(residuals), residuals) / clear)[5:].max() < 1.05
