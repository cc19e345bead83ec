"""Live Link Face's versions, and the programs that imitate it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from face_dynamics.core.channels import INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.options import NeedsRate

HEAD = "HeadYaw,HeadPitch,HeadRoll,LeftEyeYaw,LeftEyePitch,RightEyeYaw,RightEyePitch"


def take_text(names, rows):
    return "\n".join([f"Timecode,BlendShapeCount,{names}", *rows, ""])


def landmark_link_timecode(frame, fps):
    """Its seconds come from whole milliseconds, and the digits after the point are the video's frame number."""
    seconds = int(frame * (1000 / fps)) // 1000
    return f"00:{seconds // 60:02}:{seconds % 60:02}:{int(frame % fps):02}.{frame % 1000:03}"


@pytest.mark.parametrize(
    "names",
    [
        "EyeBlinkLeft,EyeBlinkRight,MouthRight,MouthLeft,MouthSmileLeft,MouthSmileRight",
        "eyeBlinkRight,eyeBlinkLeft,mouthRight,mouthLeft,mouthSmileRight,mouthSmileLeft",
    ],
    ids=["current", "early"],
)
def test_the_first_of_a_pair_is_the_left_under_either_header(read, names):
    (weights,) = read(take_text(names, ["00:00:00:00.000,61,0.9,0,0.4,0,0.6,0"])).weights
    assert_allclose(weights[[INDEX[f"{stem}Left"] for stem in ("eyeBlink", "mouth", "mouthSmile")]], [0.9, 0.4, 0.6])
    assert np.nansum(weights) == pytest.approx(1.9)


@pytest.mark.parametrize("lost", ["0", "0.0", "0,", "0,,", "0,0,0"])
def test_a_count_of_zero_is_a_lost_face(read, lost):
    rows = [lost, "61,0.5,0", lost, "61,0.5,0", lost]
    take = read(take_text("JawOpen,CheekPuff", [f"00:00:00:{frame:02}.000,{row}" for frame, row in enumerate(rows)]))
    assert take.tracked.tolist() == [False, True, False, True, False]
    assert_allclose(take.times, np.arange(5) / 60)


def test_a_row_with_fewer_values_than_its_count_is_refused(read):
    with pytest.raises(FaceDynamicsError, match="line 2: the row is cut short"):
        read(take_text("JawOpen,CheekPuff", ["00:00:00:00.000,61,0.5"]))


@pytest.mark.parametrize("fps", [12, 14.985, 23.976, 24000 / 1001, 24, 25, 27.3, 29.97, 30, 48, 59.94, 60, 120])
def test_face_landmark_link_runs_evenly_at_any_rate_and_across_gaps(read, fps):
    frames = np.r_[1:400, 450:3100, 4500:7000]
    take = read(take_text("JawOpen", [f"{landmark_link_timecode(frame, fps)},51,0.5" for frame in frames.tolist()]))
    assert_allclose(take.times * fps, frames - 1, atol=0.5)
    assert_allclose(np.diff(take.times) * fps, np.diff(frames), rtol=1e-3)


def test_face_landmark_link_has_true_sides_swapped_angles_and_no_tongue(read):
    names = f"MouthRight,MouthLeft,CheekPuff,TongueOut,{HEAD}"
    take = read(take_text(names, ["00:00:00:01.001,51,0.1,0.7,0.00001,0,0,0.5,0,0.4,0.45,0.6,0.45"]))
    assert_allclose(take.weights[0, take.measured], [0.7, 0.1])
    assert_allclose(Rotation.from_quat(take.rotations[0]).apply([0, 0, 1])[:2], [np.sin(0.5), 0], atol=1e-9)


@pytest.mark.parametrize("fps", [8, 18, 27, 36, 45, 72, 144])
def test_frames_may_be_counted_at_any_whole_rate(read, fps):
    rows = [f"00:00:{frame // fps:02}:{frame % fps:02}.000,61,0.5" for frame in range(3 * fps)]
    assert_allclose(read(take_text("JawOpen", rows)).times, np.arange(3 * fps) / fps)


@pytest.mark.parametrize("codes", ["04:22 04:23 04:00 05:01", "04:22 04:23 04:00", "04:22 05:23 05:00 05:01"])
def test_a_row_on_the_wrong_side_of_a_second_keeps_its_place(read, codes):
    take = read(take_text("JawOpen", [f"00:01:{code},61,0.5" for code in codes.split()]))
    assert_allclose(take.times, np.arange(len(codes.split())) / 24)


def test_drop_frame_timecode_has_no_gap_at_the_minute(read):
    codes = ["00:58;29", *(f"00:59;{frame:02}" for frame in range(30)), "01:00;02", "01:00;03"]
    take = read(take_text("JawOpen", [f"00:{code},61,0.5" for code in codes]))
    assert_allclose(np.diff(take.times), 1001 / 30_000)


def test_a_take_too_short_to_show_its_rate_is_asked_about_unless_the_app_wrote_it(read):
    text = take_text("JawOpen", [f"00:00:00:{frame:02}.000,61,0.5" for frame in range(20)])
    with pytest.raises(NeedsRate):
        read(text)
    assert_allclose(read(text, fps=24).times, np.arange(20) / 24)
    assert_allclose(read(text.replace(".000", ".867")).times, np.arange(20) / 60)
