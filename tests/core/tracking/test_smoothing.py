import numpy as np

from face_dynamics.core.tracking.smoothing import steadied


def test_jitter_goes_and_a_quick_movement_keeps_its_height_and_time():
    clean = np.zeros((300, 1))
    clean[150:153, 0] = 0.5, 1, 0.5
    found = steadied(clean + np.random.default_rng(0).normal(0, 0.02, clean.shape), 2)
    assert np.diff(found[:130, 0]).std() < 0.006
    assert np.abs(found - clean)[145:158].max() < 0.06
