"""Predicting a costly function of curves, judged against the function at every sample."""

import numpy as np
import pytest

from face_dynamics.core.dynamics.shots.surrogate import approximate

TOLERANCE = 0.01
CURVES = np.sin(np.arange(900)[:, None] * [0.031, 0.083, 0.17])


def predicted(inputs, truth):
    """The largest error in tolerances, and the share of samples that were evaluated."""
    calls = []

    def evaluate(sample):
        calls.append(sample)
        return truth[sample, None]

    stretches = approximate(np.arange(len(truth)), inputs, evaluate, lambda errors: np.abs(errors[:, 0]) / TOLERANCE)
    samples, outputs, evaluated = map(np.concatenate, zip(*stretches, strict=True))
    assert samples.tolist() == list(range(len(truth)))
    assert sorted(calls) == np.flatnonzero(evaluated).tolist()
    np.testing.assert_array_equal(np.isnan(outputs[:, 0]), np.isnan(truth))
    return np.nanmax(np.abs(outputs[:, 0] - truth)) / TOLERANCE, len(calls) / len(truth)


def test_a_smooth_function_is_learnt_from_few_samples():
    error, share = predicted(CURVES, np.sin(0.4 * CURVES.sum(axis=1)))
    assert error < 1
    assert share < 0.25


@pytest.mark.parametrize("curves", [1, 3])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.maximum(x, 0.2),
        lambda x: x + (x > 0.3),
        lambda x: 1.0 * (x > 0.999),
        lambda x: np.random.default_rng(0).normal(size=len(x)),
        lambda x: np.where(x < -0.99, np.nan, x),
    ],
    ids=["limit", "switch", "rare switch", "noise", "not a number"],
)
def test_what_is_hard_to_learn_is_evaluated(function, curves):
    assert predicted(CURVES[:, :curves], function(CURVES[:, 0]))[0] < 1.5


def test_a_spike_within_its_curves_range_is_found():
    inputs = CURVES[:, [0, 0, 1]]
    inputs[450, 1] *= -0.5
    assert predicted(inputs, inputs[:, 0] - inputs[:, 1])[0] < 1


@pytest.mark.parametrize("start", [100, 300, 500])
def test_a_slider_that_does_nothing_at_either_end_is_found_among_many_curves(start):
    times = np.arange(900)
    slider = np.interp(times, (start, start + 8), (0, 1))
    others = np.sin(times[:, None] * np.linspace(0.05, 0.3, 40))
    assert predicted(np.column_stack([others, slider]), np.interp(slider, (0.2, 0.35, 0.5), (0, 1, 0)))[0] < 1


def test_a_held_pose_is_evaluated_once_and_a_still_output_is_exact():
    assert predicted(np.ones((900, 2)), np.full(900, 0.3)) == (0, 1 / 900)
    assert predicted(CURVES, np.full(900, 0.3))[0] == 0


def test_a_long_shot_is_fitted_in_stretches():
    inputs = np.sin(0.01 * np.arange(9000))[:, None]
    assert max(predicted(inputs, inputs[:, 0] ** 2)) < 0.1


def test_without_inputs_every_sample_is_evaluated():
    assert predicted(None, CURVES[:, 0]) == (0, 1)
