"""The prior on a run of expressions, given normal equations in which each channel is measured by itself."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.tracking.depth.least_squares import NormalEquations
from face_dynamics.core.tracking.depth.refinement.expression_prior import solve_sequence
from face_dynamics.core.tracking.depth.surface_samples import TRACKED_CHANNELS

NAMES = [CHANNELS[channel] for channel in TRACKED_CHANNELS]
FRAMES, SHARPNESS, SIGNIFICANCE = 200, 12, 7
PULSE = np.sin(np.pi * np.clip((np.arange(FRAMES) - 80) / 40, 0, 1)) ** 2


def solved(measured, hidden="", colour=None):
    precisions = np.where(np.equal(NAMES, hidden), 0, SHARPNESS**2)
    hessian = np.tile(np.diag(precisions), (FRAMES, 1, 1))
    equations = NormalEquations(
        hessian, precisions * measured, np.zeros((FRAMES, 6)), np.zeros((FRAMES, 6, len(NAMES)))
    )
    return solve_sequence(equations, measured.clip(0), np.ones(FRAMES - 1, bool), SIGNIFICANCE, colour)[:, 6:]


def performed(**peaks):
    return np.outer(PULSE, [peaks.get(name, 0) for name in NAMES])


@pytest.mark.parametrize("seed", range(3))
def test_errors_that_last_are_no_movement_and_hide_none(seed):
    errors = gaussian_filter1d(np.random.default_rng(seed).normal(size=(FRAMES, len(NAMES))), 4, axis=0)
    errors *= 1.2 / SHARPNESS / errors.std()
    weights = solved(performed(mouthPucker=0.9) + errors)
    pucker = NAMES.index("mouthPucker")
    assert np.corrcoef(weights[:, pucker], PULSE)[0, 1] > 0.95
    assert (np.delete(errors, pucker, axis=1) > 0.1).mean() > 0.1
    assert (np.delete(weights, pucker, axis=1) > 0.1).mean() < 0.02


def test_a_faint_movement_is_believed_on_both_sides_and_not_on_one():
    left = NAMES.index("mouthSmileLeft")
    assert solved(performed(mouthSmileLeft=0.3, mouthSmileRight=0.3))[:, left].max() > 0.2
    assert solved(performed(mouthSmileLeft=0.3))[:, left].max() < 0.01


def test_lips_stay_sealed_over_an_open_jaw_if_the_colour_shows_it():
    sealed = performed(jawOpen=0.5, mouthClose=0.5)
    assert solved(sealed, colour=sealed)[:, NAMES.index("mouthClose")].max() > 0.4


def test_inner_and_outer_brows_move_apart():
    outer = NAMES.index("browOuterUpLeft")
    assert solved(performed(browInnerUp=1))[:, outer].max() < 0.01
    assert solved(performed(browOuterUpLeft=1))[:, outer].max() > 0.7


def test_a_hidden_side_leans_towards_the_other_and_one_that_shows_does_not():
    right = NAMES.index("mouthSmileRight")
    assert solved(performed(mouthSmileLeft=0.9), hidden="mouthSmileRight")[:, right].max() > 0.05
    assert solved(performed(mouthSmileLeft=0.9))[:, right].max() < 0.01
