"""A unit comes from the file where it shows, and is asked for where it does not."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.options import NeedsAngleUnit, NeedsRate, NeedsWeightScale, TakeUnits

HEAD = "jawOpen,HeadYaw,HeadPitch,HeadRoll"


def yaw(take):
    x, _, z = Rotation.from_quat(take.rotations[0]).apply([0, 0, 1])
    return np.degrees(np.arctan2(x, -z))


def test_a_smooth_turn_too_small_for_degrees_is_in_radians_but_jitter_of_that_size_is_asked_about(read):
    def table(angles):
        return "".join([f"time,{HEAD}\n", *(f"{row / 30},0,{angle:.4f},0,0\n" for row, angle in enumerate(angles))])

    assert yaw(read(table(np.linspace(0.4, 0, 60)))) == pytest.approx(np.degrees(0.4))
    with pytest.raises(NeedsAngleUnit):
        read(table(np.random.default_rng(0).normal(0, 0.1, 60)))


@pytest.mark.parametrize("angle", [0.2, 1, 3])
def test_small_angles_are_asked_about(read, angle):
    text = f"{HEAD}\n0,{angle},0,0\n"
    with pytest.raises(NeedsAngleUnit, match="--angle-unit degrees"):
        read(text)
    assert yaw(read(text, units=TakeUnits("degrees"))) == pytest.approx(angle)
    assert yaw(read(text, units=TakeUnits("radians"))) == pytest.approx(np.degrees(angle))


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        (f"{HEAD}\n0,20,0,0\n", 20),
        ("jawOpen,head_yaw_deg,head_pitch_deg,head_roll_deg\n0,2,0,0\n", 2),
        ("jawOpen,HeadYaw (rad),HeadPitch (rad),HeadRoll (rad)\n0,0.5,0,0\n", np.degrees(0.5)),
        (f"{HEAD}\n-,°,°,°\n0,2,0,0\n", 2),
        (f"{HEAD},LeftEyeYaw\n0,2,0,0,15\n", 2),
        (f"{HEAD},LeftEyeYaw\n0,0.5,0,0,0.2\n", np.degrees(0.5)),
        (f"BlendShapeCount,{HEAD}\n61,0,0.5,0,0\n", np.degrees(0.5)),
    ],
)
def test_an_angle_unit_that_the_file_shows_is_not_asked_for(read, text, degrees):
    assert yaw(read(text)) == pytest.approx(degrees)


def test_under_a_live_link_header_the_users_angle_unit_wins_and_weights_stay_fractions(read):
    take = read(f"BlendShapeCount,{HEAD},LeftEyeYaw\n61,0.4,0.5,0,0,0.2\n", units=TakeUnits("degrees", 100))
    assert (np.nanmax(take.weights), yaw(take)) == pytest.approx((0.4, 0.5))


@pytest.mark.parametrize(
    "text",
    [
        f"BlendShapeCount,{HEAD}\n61,0,2.5,0,0\n",
        f"{HEAD},LeftEyeYaw\n0,2.5,0,0,0.4\n",
        f"{HEAD}\n0,0.1,0,0\n0,6.2,0,0\n",
        f"{HEAD}\n0,0.1,0,3.1416\n0,0.1,0,-3.1\n",
    ],
)
def test_a_turn_past_profile_and_angles_that_wrap_are_asked_about(read, text):
    with pytest.raises(NeedsAngleUnit):
        read(text, fps=30)
    assert read(text, fps=30, units=TakeUnits("radians")).posed.all()


@pytest.mark.parametrize(
    ("name", "values", "scale"),
    [
        ("jawOpen", [3, 4], 5),
        ("jawOpen", [3, 8], 100),
        ("jawOpen", [0.5, 0.4, 0.5, 60], 100),
        ("jawOpen", [80, 255], 255),
        ("AU26", [3, 8], 10),
    ],
)
def test_weights_on_a_doubtful_scale_are_asked_about(read, name, values, scale):
    text = "\n".join(map(str, [name, *values]))
    with pytest.raises(NeedsWeightScale, match=rf"line {len(values) + 1}: .*--weight-scale"):
        read(text, fps=30)
    take = read(text, fps=30, units=TakeUnits(weight_scale=scale))
    assert np.nanmax(take.weights, axis=1) * scale == pytest.approx(values)


def test_action_units_under_1_are_scores_only_if_the_file_shows_it(read):
    with pytest.raises(NeedsWeightScale, match="1 for scores"):
        read("AU26\n0.9\n")
    assert np.nanmax(read("AU26\n0.9\n", units=TakeUnits(weight_scale=5)).weights) == pytest.approx(0.18)
    assert np.nanmax(read("AU26,FaceScore\n0.9,0.99\n").weights) == pytest.approx(0.9)
    assert np.nanmax(read("AU26,AU12\n1,0\n").weights) == 1


def test_ticks_of_100_ns_do_not_pass_for_microseconds(read):
    with pytest.raises(NeedsRate):
        read("timestamp,jawOpen\n0,0\n333333,0\n666667,0\n")


def test_a_head_that_lacks_an_angle_is_named_as_left_out(read):
    assert "HeadRoll" in read("jawOpen,HeadYaw,HeadPitch\n0,20,0\n").notes[0]


@pytest.mark.parametrize("units", [("turns", None), (None, 0), (None, np.nan)])
def test_a_unit_that_is_none_is_refused(units):
    with pytest.raises(FaceDynamicsError, match="is not a"):
        TakeUnits(*units)
