"""Each format, written here as its tracker writes it, reads with the right times, values and sides."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.formats import catalogue
from face_dynamics.core.takes.options import NeedsRate, TakeUnits
from face_dynamics.core.takes.sidecars import audio_beside, neutral_beside
from face_dynamics.core.takes.tables import table

PLAIN = "time,jawOpen,eyeBlinkLeft\n0,0.25,0\n0.04,0.5,\n0.08,0.75,1\n"
FACING = Rotation.from_euler("x", 180, degrees=True)


def csv(names, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])


def live_link(timecodes):
    return csv(["Timecode", "BlendShapeCount", "JawOpen"], [[code, 61, 0.5] for code in timecodes])


def channel(take, name):
    return take.weights[:, INDEX[name]]


def nose(take):
    return Rotation.from_quat(take.rotations[take.posed]).apply([0, 0, 1])


@pytest.mark.parametrize(("rate", "step"), [(30, 1), (60, 1), (60, 2), (24, 1), (25, 1), (50, 2), (120, 1)])
@pytest.mark.parametrize("fraction", ["", ".000", ".652"])
def test_timecodes_span_their_true_seconds_evenly(read, rate, step, fraction):
    counts = range(4, 3 * rate, step)
    take = read(live_link(f"10:00:{count // rate:02}:{count % rate:02}{fraction}" for count in counts))
    assert_allclose(take.times, np.arange(len(counts)) * step / rate, atol=1e-9)


def test_a_timecode_keeps_its_fraction(read):
    take = read(live_link(["00:00:00:58.900", "00:00:00:59.950", "00:00:01:01.000"]))
    assert_allclose(take.times * 60, [0, 1.05, 2.1])


def test_an_imitators_milliseconds_count_and_its_frames_do_not(read):
    take = read(live_link(["00:00:00:57.966", "00:00:00:57.983", "00:00:01:00.000", "00:00:01:00.016"]))
    assert_allclose(take.times, [0, 0.017, 0.034, 0.05])


@pytest.mark.parametrize("hour", ["00", "24"])
def test_a_gap_and_midnight_keep_their_time(read, hour):
    take = read(live_link(["23:59:59:58", "23:59:59:59", *(f"{hour}:00:00:{count:02}" for count in (0, 1, 31))]))
    assert_allclose(take.times * 60, [0, 1, 2, 3, 33])


@pytest.mark.parametrize(("name", "step"), [("time", 0.04), ("timestamp", 40), ("Time (ms)", 40), ("ts", 40_000)])
def test_the_unit_of_time_is_found(read, name, step):
    assert_allclose(read(csv([name, "jawOpen"], [[5 + step * row, 0] for row in (0, 1, 2, 5)])).times[-1], 0.2)


@pytest.mark.parametrize("text", ["frame,jawOpen\n0,0\n2,0\n6,0", "frame,timestamp,AU12_r\n1,0,0\n3,.001,0\n7,.002,0"])
def test_a_file_without_true_times_asks_for_its_rate(read, text):
    with pytest.raises(NeedsRate, match=r"take\.dat"):
        read(text)
    assert_allclose(read(text, fps=20).times, [0, 0.1, 0.3])


def test_shuffled_columns_each_move_their_own_channel(read):
    names = list(np.random.default_rng(0).permutation(["_neutral", *CHANNELS[:-1]]))
    take = read(csv(names, np.eye(52)), fps=30)
    assert_allclose(take.weights[:, :-1], [[name == other for other in CHANNELS[:-1]] for name in names])
    assert not take.measured[INDEX["tongueOut"]]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace(",", " , "),
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t").encode("utf-16"),
        "Take 3: jaw open,,\n\n" + PLAIN,
        "Répétition\n".encode("cp1252") + PLAIN.encode(),
        PLAIN.replace("\n", "\n\n,,\n"),
        "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.splitlines()),
        "# " + PLAIN.rstrip(),
        PLAIN.replace("\n", ",7\n").replace("Left,7", "Left,"),
        "[take 3]\n" + PLAIN.replace("Left\n", "Left\ns,-,-\n"),
        "time,jawOpen,eyeBlinkLeft\n0,25,0\n0.04,50,NA\n0.08,75,100\n",
    ],
)
def test_text_dialects_give_the_same_take(read, content):
    take = read(content)
    assert_allclose(take.times, [0, 0.04, 0.08])
    assert_allclose(channel(take, "jawOpen"), [0.25, 0.5, 0.75])
    assert_allclose(channel(take, "eyeBlinkLeft"), [0, np.nan, 1])
    assert take.measured.sum() == 2


def test_live_link_sides_are_put_right_and_can_be_flipped(read):
    names = ["Timecode", "BlendshapeCount", "JawRight", "JawLeft", "MouthRight", "MouthLeft"]
    text = csv([*names, "HeadYaw", "HeadPitch", "HeadRoll"], [["00:00:00:00.000", 61, 0.2, 0, 0.7, 0, 0, 0, 0]])
    take = read(text)
    assert (channel(take, "mouthLeft"), channel(take, "jawLeft")) == (0.7, 0.2)
    assert not take.posed.any()
    flipped = read(text, flip=["jaw"])
    assert (channel(flipped, "mouthLeft"), channel(flipped, "jawRight")) == (0.7, 0.2)


@pytest.mark.parametrize(
    ("header", "row", "left"),
    [
        ("Timecode,BlendShapeCount,MouthLeft,MouthRight", "00:00:00:00,61,1,0", 1),
        ("MouthLeft,MouthRight,BlendShapeCount,Timecode", "1,0,61,00:00:00:00", 0),
    ],
)
def test_left_before_right_is_trusted_unless_the_columns_were_moved(read, header, row, left):
    assert channel(read(f"{header}\n{row}\n"), "mouthLeft") == left


def test_head_angles_turn_the_nose_left_and_up_unless_flipped(read):
    text = csv(["jawOpen", "HeadYaw", "HeadPitch", "HeadRoll"], [[0, 0.5, 0, 0], [0, 0, 0.5, 0]])
    read = partial(read, units=TakeUnits("radians"))
    sine, cosine = np.sin(0.5), np.cos(0.5)
    assert_allclose(nose(read(text, fps=30)), [[sine, 0, -cosine], [0, -sine, -cosine]], atol=1e-9)
    assert_allclose(nose(read(text, fps=30, flip=["pitch"])), [[sine, 0, -cosine], [0, sine, -cosine]], atol=1e-9)


@pytest.mark.parametrize("scale", [1, 1_000_000])
def test_face_cap_is_in_degrees_and_in_the_unit_of_time_that_its_pace_shows(read, scale):
    rows = "".join(f"k,{time * scale},0,0,-30,0,30,0,1,2,3,4,0.9,0.1\n" for time in (100, 133))
    take = read("info,time in nanoseconds\nbs,eyeBlink_L,jawLeft\n" + rows)
    assert_allclose(take.times, [0, 0.033])
    assert_allclose([channel(take, "eyeBlinkLeft")[0], channel(take, "jawLeft")[0]], [0.9, 0.1])
    assert_allclose([nose(take)[0, 0], take.translations[0, 2]], [0.5, 0.3])


def test_openface_gives_units_pose_and_lost_frames_of_its_main_face(read):
    names = "frame, face_id, timestamp, success, pose_Tx, pose_Ty, pose_Tz, pose_Rx, pose_Ry, pose_Rz, AU12_r, AU12_c"
    seen = [10, 20, 500, 0.1, 0.2, 0.3, 2.5, 1]
    take = read(csv([names], [[1, 0, 0, 1, *[0] * 8], [1, 1, 0, 1, *seen], [2, 1, 0.04, 0, *[0] * 8]]))
    assert take.tracked.tolist() == [True, False]
    assert_allclose(take.weights[0, take.measured], [0.5, 0.5])
    assert_allclose(take.translations[0], [0.01, 0.02, 0.5])
    expected = Rotation.from_euler("XYZ", [0.1, 0.2, 0.3]) * FACING
    assert_allclose(Rotation.from_quat(take.rotations[0]).as_matrix(), expected.as_matrix(), atol=1e-9)


def test_sided_units_and_py_feat_scores_become_channels(read):
    take = read("timestamp,AU12_r,AU12_L_r,AU12_R_r\n0,4,4,1\n")
    assert_allclose([channel(take, "mouthSmileLeft"), channel(take, "mouthSmileRight")], [[0.8], [0.2]])
    assert_allclose(channel(read("AU26,input,frame\n0.4,a.mp4,0\n"), "jawOpen"), 0.4)


@pytest.mark.parametrize("order", "CF")
def test_mediapipe_results_keep_their_pose_and_lose_what_was_not_seen(read, order):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("y", 30, degrees=True).as_matrix(), [1, 2, -40]
    scores = {"_neutral": 1e-6, "jawOpen": 0.4, "noseSneerLeft": 0.003}
    seen = {
        "faceBlendshapes": [{"categories": [{"categoryName": name, "score": scores[name]} for name in scores]}],
        "facialTransformationMatrixes": [{"rows": 4, "data": matrix.ravel(order).tolist()}],
    }
    zeros = {"has_face": False, "blendshapes": dict.fromkeys(scores, 0)}
    take = read([{"timestamp": 33 * row, **frame} for row, frame in enumerate([seen, {"faceBlendshapes": []}, zeros])])
    assert take.tracked.tolist() == [True, False, False]
    assert_allclose(take.weights[0, take.measured], [0.4])
    assert_allclose([nose(take)[0], take.translations[0]], [[0.5, 0, -(0.75**0.5)], [0.01, -0.02, 0.4]], atol=1e-9)


@pytest.mark.parametrize(
    "content",
    [
        {"weightMat": [[0.1, 0], [0.2, 1]], "facsNames": ["jawOpen", "other"], "exportFps": 25},
        {"names": ["jawOpen"], "frames": [{"weights": [0.1], "time": 0}, {"weights": [0.2], "time": 0.04}]},
        '{"time": 0, "jawOpen": 0.1}\n{"time": 0.04, "jawOpen": 0.2}\n',
        ",timeCode,blendShapes.JawOpen\n0,0.0,0.1\n1,0.04,0.2\n",
    ],
)
def test_audio2face_beat_and_json_lines(read, content):
    take = read(content)
    assert_allclose([take.times, channel(take, "jawOpen")], [[0, 0.04], [0.1, 0.2]])


def test_json_longer_than_the_buffer_is_read_whole(read):
    take = read([{"time": row / 50, "jawOpen": row / 100, "note": "x" * 100_000} for row in range(100)])
    assert_allclose(channel(take, "jawOpen"), np.arange(100) / 100)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the file is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "line 1: this is a binary file"),
        ("name,price\nbolt,3\n", "line 1: .*not a take"),
        ({"asset": {"version": "2.0"}}, "line 1: .*not a take"),
        ("time,jawOpen\n", "line 1: there are no samples"),
        (PLAIN + "0.12,0.", "line 5: the row is cut short"),
        (PLAIN + "0.06,0,0\n", "line 5: time runs backwards"),
        (PLAIN + "0.12,inf,0\n", "line 5: jawOpen is infinite"),
        (PLAIN + "0.12,open,0\n", 'line 5: jawOpen is "open"'),
        (PLAIN + "#REF!,0,0\n", 'line 5: time is "#REF!"'),
        (PLAIN + ",0,0\n", "line 5: the row has no time"),
        (PLAIN + "90000,0,0\n", "line 5: .*limit of 6 hours"),
        ("time,jawOpen,JawOpen\n0,0,1\n", "line 1: .*the same column"),
        ("# Face Dynamics take 2\n" + PLAIN, "line 1: .*version 2"),
        ("# Face Dynamics take 2\nanother layout\n", "line 1: .*version 2"),
        (live_link(["00:00:00:00", "00:00:0"]), "line 3: the timecode"),
        ('{"facsNames": ["jawOpen"],\n"weightMat": [[0.1],\n[0.', "line 3: the JSON is cut short"),
        ('{"facsNames": ["jawOpen"],\n"weightMat": [[0.1],\n[0, 1]]}', "line 3: frame 2 has 2 weights for 1 names"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(read, content, message):
    with pytest.raises(FaceDynamicsError, match=rf"take\.dat, {message}"):
        read(content)


def test_live_link_depth_points_to_the_csv_mode(read):
    with pytest.raises(FaceDynamicsError, match=r"proprietary.*CSV"):
        read(b"\2\0\1\7", "depth_data.bin")


@pytest.mark.parametrize(("module", "limit", "value"), [(table, "MAX_SAMPLES", 2), (catalogue, "MAX_GIGABYTES", 1e-8)])
def test_a_file_past_a_size_limit_is_refused(read, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(FaceDynamicsError, match=r"take\.dat.*passes the limit"):
        read(PLAIN)


def test_sound_and_calibration_are_found_beside_a_take(tmp_path):
    for name in ("A_1_iPhone.MOV", "A_1_iPhone_neutral.csv", "B.wav"):
        (tmp_path / name).touch()
    assert audio_beside(tmp_path / "A_1_iPhone_cal.csv").name == "A_1_iPhone.MOV"
    assert neutral_beside(tmp_path / "A_1_iPhone_raw.csv").name == "A_1_iPhone_neutral.csv"
    assert neutral_beside(tmp_path / "A_1_iPhone_cal.csv") is None
    assert audio_beside(tmp_path / "C.csv") is None
