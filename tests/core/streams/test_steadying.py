import numpy as np
import pytest

from face_dynamics.core.channels import INDEX
from face_dynamics.core.streams.sample import ANGLES, WIDTH
from face_dynamics.core.streams.steadying import Steadier

TIMES, NOISE = np.arange(150) / 30, 0.003
JAW, BLINK, TONGUE, YAW = INDEX["jawOpen"], INDEX["eyeBlinkLeft"], INDEX["tongueOut"], ANGLES.start


def noisy(seed):
    return 0.2 + np.random.default_rng(seed).normal(0, NOISE, (len(TIMES), WIDTH))


def steadied(values, times=TIMES):
    steadier = Steadier()
    return np.array([steadier.advance(row, time) for row, time in zip(values, times, strict=True)])


@pytest.mark.parametrize("seed", range(3))
def test_a_still_head_trembles_far_less(seed):
    values = noisy(seed)
    before, after = (np.diff(each[30:, ANGLES], 2, axis=0).std() for each in (values, steadied(values)))
    assert after < before / 3


@pytest.mark.parametrize("seed", range(3))
def test_a_weight_that_rests_at_zero_flickers_far_less(seed):
    values = noisy(seed)
    values[:, JAW] = np.random.default_rng(seed).normal(-0.005, 0.012, len(TIMES)).clip(0) * (TIMES > 3)
    before, after = (np.diff(each[:, JAW], 2).std() for each in (values, steadied(values)))
    assert after < before / 2


def test_a_time_that_is_repeated_costs_no_later_sample():
    assert np.isfinite(steadied(noisy(0), np.sort(np.r_[TIMES[:-1], TIMES[50]]))).all()


@pytest.mark.parametrize("seed", range(3))
def test_speech_and_turns_keep_their_size_and_time_at_uneven_intervals(seed):
    values, times = noisy(seed), TIMES + np.random.default_rng(seed).uniform(0, 0.02, len(TIMES))
    values[:, JAW] += 0.5 * np.sin(4 * np.pi * times) ** 2 * (times > 3)
    values[:, YAW] += 0.5 * np.sin(2 * times)
    lost = np.abs(steadied(values, times) - values).max(axis=0)
    assert lost[JAW] < 0.04
    assert lost[YAW] < np.radians(1)


def test_blinks_stay_as_they_came_and_what_is_not_measured_stays_empty():
    values = noisy(0)
    values[50, BLINK], values[:, TONGUE] = 1, np.nan
    result = steadied(values)
    assert result[:, [BLINK, TONGUE]] == pytest.approx(values[:, [BLINK, TONGUE]], nan_ok=True)
    assert np.isfinite(np.delete(result, TONGUE, axis=1)).all()


def test_a_face_that_returns_starts_from_where_it_is():
    values = noisy(0)
    values[60:70], values[70:] = np.nan, values[70:] + 0.01
    result = steadied(values)
    assert np.isnan(result[60:70]).all()
    assert (result[70] == values[70]).all()
