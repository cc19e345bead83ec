import numpy as np
import pytest

from face_dynamics.core.dynamics.shots.jitter import Jitter, RunningJitter

STEP = 1 / 120
TIMES = np.arange(960) * STEP


def jitter(size):
    return np.interp(TIMES, TIMES[::2], np.random.default_rng(0).normal(0, size, len(TIMES) // 2))[:, None]


@pytest.mark.parametrize("end", [8, 5, 2])
def test_jitter_on_a_still_face_is_taken_out_also_if_its_last_value_is_held(end):
    noise = jitter(0.01) * (end > TIMES)[:, None]
    assert (noise - Jitter().of_sliders(0.3 + noise, STEP)).std() < 0.5 * noise.std()


@pytest.mark.parametrize("start", [0, 3])
def test_speech_that_fills_all_or_most_of_a_take_is_not_taken_for_jitter(start):
    speech = 0.3 + 0.1 * (np.sin(2 * np.pi * 4 * TIMES) * (start <= TIMES))[:, None]
    assert np.abs(Jitter().of_sliders(speech + jitter(0.001), STEP)).max() < 0.004


@pytest.mark.parametrize("start", [1, 3])
def test_a_curve_that_has_just_left_zero_is_not_blurred_live(start):
    curve, running = np.interp(TIMES, (start, start + 0.1), (0, 0.5))[:, None], RunningJitter()
    found = [running.of_sliders(curve[end - 48 : end], STEP)[-1] for end in range(48, len(curve), 2)]
    assert np.abs(found).max() < 0.004


def accelerations(positions):
    return np.diff(positions, 2, axis=0) / STEP**2


@pytest.mark.parametrize("stride", [2, 4, 5])
def test_a_head_that_shakes_throughout_a_take_keeps_its_shake(stride):
    wave = np.sin(2 * np.pi * 2 * TIMES)
    felt = accelerations(0.05 * np.interp(TIMES, TIMES[::stride], wave[::stride])[:, None])
    assert abs(wave[1:-1] @ Jitter().of_head(felt, STEP)) < 0.03 * abs(wave[1:-1] @ felt)


def test_a_heads_newest_kick_of_jitter_is_taken_out_live():
    felt, running = accelerations(jitter(0.001)), RunningJitter()
    windows = [np.vstack([felt[end - 48 : end], [0]]) for end in range(48, len(felt), 2)]
    left = np.array([(each - running.of_head(each, STEP))[-3:-1].mean() for each in windows])
    assert left[100:].std() < 0.06 * felt.std()


def test_a_heads_jitter_is_taken_out_also_if_the_take_is_a_small_part_of_the_shot():
    felt = accelerations(jitter(0.001) * (TIMES < 2)[:, None])
    assert (felt - Jitter().of_head(felt, STEP)).std() < 0.1 * felt.std()
