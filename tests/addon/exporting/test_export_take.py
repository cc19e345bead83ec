"""Writing the animation back as a take."""

import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.baking import add_cube, drive, key, push_down, reopen, sliders
from support.taking import FACING, load, nose_yaws, read_csv, write_csv

from face_dynamics.core.channels import CHANNELS

SECOND = np.arange(25) / 24


def export(path, **options):
    bpy.ops.face_dynamics.export_take(filepath=str(path), **options)
    return path


def eventful_take(path):
    """Uneven times, a tilted camera, every channel but one, empty cells, and short, long and leading losses."""
    random = np.random.default_rng(1)
    times = np.r_[0, np.cumsum(random.uniform(0.012, 0.022, 149))]
    angles = 0.25 * np.sin(times[:, None] * (2, 3, 5)) + (0.2, 0.1, 0)
    rotations = (FACING * Rotation.from_rotvec(angles)).as_quat()
    places = (0.02, -0.03, 0.6) + 0.02 * np.sin(times[:, None] * (1, 2, 3))
    weights = random.uniform(size=(150, 52))
    for side in ("Left", "Right"):  # An eye looks one way at a time.
        for pair in (("In", "Out"), ("Up", "Down")):
            columns = [CHANNELS.index(f"eyeLook{way}{side}") for way in pair]
            weights[:, columns] -= weights[:, columns].min(axis=1, keepdims=True)
    weights[:, CHANNELS.index("tongueOut")] = weights[20:24, 3] = weights[100:140, 5] = np.nan
    for part in (weights, rotations, places):
        part[np.r_[0:2, 10:13, 50:90, 148:150]] = np.nan
    return write_csv(path, times, rotations, places, **dict(zip(CHANNELS, weights.T, strict=True)))


def assert_same_take(ours, theirs):
    written, original = read_csv(ours), read_csv(theirs)
    quaternion = ("qx", "qy", "qz", "qw")
    signs = np.sign(sum(written[name] * original[name] for name in quaternion))
    for name, values in original.items():
        assert written[name] * (signs if name in quaternion else 1) == pytest.approx(values, abs=1e-3, nan_ok=True), (
            name
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fps", "options"), [(24, {}), (60, {"translation": True}), (7, {"start_frame": 300}), (25, {"as_strip": True})]
)
def test_our_csv_round_trips_after_reopening(face, scene, tmp_path, fps, options):
    scene.render.fps = fps
    original = eventful_take(tmp_path / "take.csv")
    load(original, **options)
    reopen(tmp_path / "shot.blend")
    assert_same_take(export(tmp_path / "again.csv"), original)


def test_what_the_rig_cannot_show_is_passed_through(tmp_path):
    add_cube("jawOpen")
    original = eventful_take(tmp_path / "take.csv")
    load(original)
    assert_same_take(export(tmp_path / "again.csv"), original)


def test_edits_are_exported_even_where_the_take_was_empty(tmp_path):
    cube = add_cube("jawOpen", "cheekPuff", "mouthLeft")
    load(write_csv(tmp_path / "take.csv", SECOND, jawOpen=np.where(np.abs(SECOND - 0.5) < 0.3, np.nan, 0.2)))
    key(cube, "jawOpen", {13: 0.9})
    key(cube, "cheekPuff", {1: 0, 25: 1})
    written = read_csv(export(tmp_path / "again.csv"))
    assert written["jawOpen"][[0, 12]] == pytest.approx([0.2, 0.9], abs=1e-4)
    assert written["cheekPuff"] == pytest.approx(sliders(cube, range(1, 26))["cheekPuff"], abs=1e-4)
    assert np.isnan(written["mouthLeft"]).all()


def test_a_face_keyed_through_nla_and_drivers_is_exported_frame_by_frame(scene, tmp_path):
    cube = add_cube("jawOpen", "cheekPuff", "mouthLeft")
    scene.frame_start, scene.frame_end = 3, 12
    key(cube, "jawOpen", {1: 0, 6: 1})
    push_down(cube).strips[0].scale = 2
    drive(cube, "cheekPuff", cube, "location.x")
    for frame in (1, 12):
        cube.location.x = frame / 12
        cube.keyframe_insert("location", frame=frame)
    written, played = read_csv(export(tmp_path / "keyed.csv")), sliders(cube, range(3, 13))
    assert written["time"] == pytest.approx(SECOND[:10], abs=1e-5)
    for name in ("jawOpen", "cheekPuff", "mouthLeft"):
        assert written[name] == pytest.approx(played[name], abs=1e-4)
    assert np.isnan(written["eyeBlinkLeft"]).all()


def test_a_head_keyed_by_hand_is_exported_from_its_rest_pose(face, scene, tmp_path):
    scene.frame_end = 5
    bone = next(bone for bone in face.find_armature().pose.bones if bone.name.lower() == "head")
    bone.rotation_mode = "XYZ"
    for frame in (1, 5):
        bone.rotation_euler.y = frame / 10
        bone.keyframe_insert("rotation_euler", frame=frame)
    written = read_csv(export(tmp_path / "keyed.csv"))
    turns = FACING.inv() * Rotation.from_quat(np.column_stack([written[f"q{axis}"] for axis in "xyzw"]))
    assert turns.as_rotvec(degrees=True)[:, 1] == pytest.approx(nose_yaws(face, range(1, 6)), abs=0.3)


def test_a_live_link_face_export_reports_the_channels_that_became_zero(tmp_path, capfd):
    add_cube("jawOpen")
    load(write_csv(tmp_path / "take.csv", SECOND, jawOpen=SECOND))
    capfd.readouterr()
    export(tmp_path / "unreal.csv", file_format="live_link_face")
    assert "0 was written for 51 unmeasured channels: browDownLeft" in capfd.readouterr().out


def test_a_live_link_face_export_plays_the_same(tmp_path):
    cube = add_cube("jawOpen", "mouthLeft", "mouthRight")
    times = np.arange(121) / 60
    load(write_csv(tmp_path / "take.csv", times, jawOpen=times / 2, mouthLeft=0.7, mouthRight=0))
    before = sliders(cube, range(1, 48))
    path = export(tmp_path / "unreal.csv", file_format="live_link_face")
    assert path.read_text().startswith("Timecode,")
    bpy.ops.face_dynamics.show_take(take="")
    load(path)
    assert all(values == pytest.approx(before[name], abs=1e-3) for name, values in sliders(cube, range(1, 48)).items())
