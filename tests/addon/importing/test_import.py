"""A take's values, timing and options, and what it leaves alone."""

import wave

import bpy
import numpy as np
import pytest
from support.baking import activate, add_cube, blocks, drive, key, push_down, reopen, sliders, vertices
from support.taking import load, nose_yaws, read_csv, write_csv, yawed

from face_dynamics.core.takes.formats import read_take
from face_dynamics.core.takes.take import Take, unmeasured
from face_dynamics.face_dynamics_addon import importing
from face_dynamics.face_dynamics_addon.importing import MOST_SAMPLES, ImportOptions, apply_take
from face_dynamics.face_dynamics_addon.properties.takes import current_take, take_settings
from face_dynamics.face_dynamics_addon.scene.animation import actions

SECOND = np.arange(25) / 24
NAMES = ("jawOpen", "eyeBlinkLeft", "eyeBlinkRight", "mouthLeft", "mouthRight")


@pytest.fixture
def cube():
    return add_cube(*NAMES)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "take.csv"


def keyframes(obj, name):
    return actions.read_points(actions.value_curves(actions.playing(obj.data.shape_keys))[name])


def head_bone(face):
    return next(bone for bone in face.find_armature().pose.bones if bone.name.lower() == "head")


@pytest.mark.parametrize(("fps", "base"), [(12, 1), (24, 1), (30, 1.001), (60, 1), (120, 1)])
def test_a_blink_peaks_at_its_own_time_after_a_gap(cube, scene, path, fps, base):
    scene.render.fps, scene.render.fps_base, scene.frame_start, scene.frame_end = fps, base, 10, 12
    times = np.r_[0:20, 45:100] / 50
    load(write_csv(path, times, eyeBlinkLeft=np.maximum(0, 1 - np.abs(times - 1.16) / 0.12)))
    frames = np.arange(scene.frame_start, scene.frame_end + 1)
    peak = frames[sliders(cube, frames)["eyeBlinkLeft"].argmax()]
    assert abs(peak - (10 + 1.16 * fps / base)) <= 0.5
    assert scene.frame_end == np.ceil(10 + 1.98 * fps / base)


@pytest.mark.parametrize("dropped", [False, True])
def test_a_long_loss_holds_and_a_short_one_is_bridged(cube, scene, path, dropped):
    times = np.arange(73) / 24
    values = times / 3
    values[[5, 6]] = values[24:60] = np.nan
    kept = ~np.isnan(values) if dropped else np.ones(73, bool)
    load(write_csv(path, times[kept], jawOpen=values[kept]))
    assert sliders(cube, [6, 25, 45, 60, 61])["jawOpen"] == pytest.approx(np.array([5, 23, 23, 23, 60]) / 72, abs=1e-4)


def test_apply_take_tells_where_tracking_was_lost(cube, scene, path):
    values = np.where((SECOND > 0.24) & (SECOND < 0.76), np.nan, 0.5)
    summary = apply_take(cube, scene, read_take(write_csv(path, SECOND, jawOpen=values)), "Depth", ImportOptions())
    assert np.ravel(summary.lost) == pytest.approx([7, 19], abs=1e-3)


def test_mirror_swaps_sides_and_does_not_leak_into_the_next_call(face, path):
    write_csv(path, SECOND, yawed(20 * SECOND), eyeBlinkLeft=1, eyeBlinkRight=0)
    for options, left, yaw in (({"mirror": True, "start_frame": 1}, 0, -20), ({}, 1, 20)):
        load(path, **options)
        played = sliders(face, [25])
        assert (played["eyeBlinkLeft"], played["eyeBlinkRight"]) == (left, 1 - left)
        assert nose_yaws(face, [25]) == pytest.approx([yaw], abs=0.5)


def test_the_mouth_alone_leaves_keyed_eyes_and_body(face, path):
    key(face, "eyeBlinkLeft", {1: 0, 9: 1, 20: 0})
    bone = head_bone(face)
    bone.rotation_mode = "XYZ"
    for frame, angle in ((1, 0), (25, 0.3)):
        bone.rotation_euler.y = angle
        bone.keyframe_insert("rotation_euler", frame=frame)
    blink, yaws = sliders(face)["eyeBlinkLeft"], nose_yaws(face, [5, 25])
    load(write_csv(path, SECOND, yawed(30 * SECOND), eyeBlinkLeft=0.3, jawOpen=0.6), regions={"MOUTH"})
    assert sliders(face)["jawOpen"] == pytest.approx(0.6)
    assert sliders(face)["eyeBlinkLeft"] == pytest.approx(blink)
    assert nose_yaws(face, [5, 25]) == pytest.approx(yaws, abs=0.01)


def test_head_columns_of_zeros_leave_the_heads_animation(face, path):
    load(write_csv(path, SECOND, yawed(30 * SECOND), jawOpen=0))
    header = "Timecode,BlendShapeCount,JawOpen,EyeBlinkLeft,EyeBlinkRight,HeadYaw,HeadPitch,HeadRoll"
    rows = [f"10:00:{frame // 60:02}:{frame % 60:02}.000,6,0.5,0,0,0,0,0" for frame in range(90)]
    path.write_text("\n".join([header, *rows]))
    load(path)
    assert sliders(face, [13])["jawOpen"] == pytest.approx(0.5)
    assert nose_yaws(face, [13, 25]) == pytest.approx([15, 30], abs=0.5)


def cyclic(curve):
    curve.modifiers.new("CYCLES")


def sloping(curve):
    curve.extrapolation = "LINEAR"


def eased(curve):
    for point, kind in zip(curve.keyframe_points, ("BOUNCE", "CONSTANT", "LINEAR", "SINE", "BEZIER"), strict=True):
        point.interpolation = kind


@pytest.mark.parametrize("as_strip", [False, True])
@pytest.mark.parametrize("start", [1, 20, 70])
@pytest.mark.parametrize("edit", [None, cyclic, sloping, eased, "NLA", "ADD"])
def test_earlier_animation_plays_as_before_around_the_take(cube, scene, path, edit, start, as_strip):
    scene.frame_end = 120
    key(cube, "jawOpen", {3: 0.1, 12: 0.6, 30: 0.8, 55: 0.3, 64: 0.1})
    key(cube, "eyeBlinkLeft", {1: 0, 25: 1, 90: 0})
    keys = cube.data.shape_keys
    if edit in ("NLA", "ADD"):
        push_down(cube)
    if edit == "ADD":
        key(cube, "jawOpen", {1: 0.2, 100: 0})
        keys.animation_data.action_blend_type, keys.animation_data.action_influence = "ADD", 0.5
    if callable(edit):
        edit(actions.value_curves(actions.playing(keys))["jawOpen"])
    frames = np.arange(1, 121)
    before = sliders(cube, frames)
    load(write_csv(path, SECOND, jawOpen=SECOND), start_frame=start, as_strip=as_strip)
    after, covered = sliders(cube, frames), (frames >= start) & (frames <= start + 24)
    assert after["jawOpen"][covered] == pytest.approx(SECOND, abs=1e-4)
    assert after["jawOpen"][~covered] == pytest.approx(before["jawOpen"][~covered], abs=1e-5)
    assert after["eyeBlinkLeft"] == pytest.approx(before["eyeBlinkLeft"], abs=1e-5)
    bpy.ops.face_dynamics.show_take(take="")
    assert sliders(cube, frames)["jawOpen"] == pytest.approx(before["jawOpen"], abs=1e-5)


def test_whole_frames_and_fewer_keys_stay_within_their_tolerance(cube, path):
    times = np.arange(241) / 60
    write_csv(path, times, jawOpen=np.sin(times) ** 2)
    load(path, whole_frames=True)
    assert list(keyframes(cube, "jawOpen")[:, 0]) == list(range(1, 98))
    bpy.ops.face_dynamics.show_take(take="")
    load(path, tolerance=0.01)
    assert len(keyframes(cube, "jawOpen")) < 30
    assert sliders(cube, range(1, 98))["jawOpen"] == pytest.approx(np.sin(np.arange(97) / 24) ** 2, abs=0.0101)


@pytest.mark.parametrize("options", [{"neutral": "ESTIMATE"}, {"neutral": "FRAME", "neutral_frame": 3}, None])
def test_the_neutral_face_becomes_zero(cube, path, options):
    calibration = write_csv(path.with_name("calm.csv"), SECOND[:3], jawOpen=0.2)
    write_csv(path, SECOND, jawOpen=np.where(SECOND < 0.7, 0.2, 0.6))
    load(path, **options or {"neutral": "FILE", "neutral_file": calibration.name})
    assert sliders(cube, [2, 24])["jawOpen"] == pytest.approx([0, 0.5], abs=1e-4)


def test_the_summary_names_what_was_left_silent_and_replaced(cube, path):
    key(cube, "mouthLeft", {1: 1})
    load(write_csv(path, SECOND, jawOpen=0, mouthLeft=0.5, cheekPuff=1))
    lines = current_take(cube).summary.splitlines()
    assert "2 of 3 channels" in lines[0]
    assert [line.split(": ")[1] for line in lines[1:4]] == ["cheekPuff.", "jawOpen.", "mouthLeft."]


@pytest.mark.parametrize("as_strip", [False, True])
@pytest.mark.parametrize("times", [[0], [0, 0.01]])
def test_a_take_shorter_than_a_frame_plays(face, path, times, as_strip):
    key(face, "jawOpen", {1: 0, 9: 1})
    load(write_csv(path, times, yawed([5] * len(times)), jawOpen=0.4), as_strip=as_strip)
    assert sliders(face, [1, 9])["jawOpen"] == pytest.approx([0.4, 1])


def test_a_very_long_take_is_keyed_on_whole_frames_and_says_so(cube, scene):
    times = np.arange(MOST_SAMPLES + 1) / 60
    weights = np.tile(np.sin(times)[:, None] ** 2, 52)
    take = Take(times, weights, unmeasured(len(times), 4), unmeasured(len(times), 3))
    assert "whole frames" in apply_take(cube, scene, take, "Long", ImportOptions()).notes[0]
    assert len(keyframes(cube, "jawOpen")) <= scene.frame_end
    assert sliders(cube, [24001])["jawOpen"] == pytest.approx(np.sin(1000) ** 2, abs=1e-5)


@pytest.fixture
def small_limits(monkeypatch):
    """A second of samples counts as an hour would."""
    monkeypatch.setattr(importing, "MOST_SAMPLES", 20)
    monkeypatch.setattr(importing, "MOST_KEYFRAMES", 20)


@pytest.mark.usefixtures("small_limits")
def test_a_take_too_large_for_keyframes_plays_exports_and_outlasts_another(cube, scene, path, tmp_path):
    scene.frame_end, frames = 25, range(1, 26)
    load(write_csv(path, SECOND, jawOpen=SECOND**2, mouthLeft=SECOND**3))
    assert "Samples to Keys" in current_take(cube).summary
    bpy.ops.face_dynamics.export_take(filepath=str(tmp_path / "out.csv"))
    assert read_csv(tmp_path / "out.csv")["jawOpen"] == pytest.approx(SECOND**2, abs=1e-4)

    load(write_csv(tmp_path / "patch.csv", SECOND[:5], mouthLeft=1), start_frame=10)
    cube = reopen(tmp_path / "long.blend")
    assert not actions.value_curves(actions.playing(cube.data.shape_keys))["jawOpen"].keyframe_points
    played = sliders(cube, frames)
    assert played["jawOpen"] == pytest.approx(SECOND**2, abs=1e-5)
    assert played["mouthLeft"] == pytest.approx(np.r_[SECOND[:9] ** 3, np.ones(5), SECOND[14:] ** 3], abs=1e-5)


@pytest.mark.usefixtures("small_limits")
def test_a_long_take_spares_the_empty_keys_of_other_meshes(cube, path):
    bpy.ops.mesh.primitive_plane_add()
    teeth = bpy.context.object
    teeth.shape_key_add(name="Basis")
    teeth.shape_key_add(name="jawOpen", from_mix=False).data[0].co.z += 1
    teeth.shape_key_add(name="eyeBlinkLeft", from_mix=False)
    teeth.parent = activate(cube)
    load(write_csv(path, SECOND, jawOpen=SECOND, eyeBlinkLeft=SECOND))
    assert list(actions.value_curves(actions.playing(teeth.data.shape_keys))) == ["jawOpen"]


@pytest.mark.parametrize("as_strip", [False, True])
@pytest.mark.parametrize("new", [50, 200, 130])
def test_a_take_keeps_its_start_and_its_seconds_under_time_stretching(cube, scene, path, tmp_path, new, as_strip):
    scene.render.frame_map_new, scene.frame_start, scene.frame_end = new, 11, 12
    load(write_csv(path, SECOND, jawOpen=SECOND), as_strip=as_strip)
    assert (scene.frame_start, scene.frame_end) == (11, 35)
    assert sliders(cube, range(11, 36))["jawOpen"] == pytest.approx(SECOND, abs=1e-4)
    bpy.ops.face_dynamics.export_take(filepath=str(tmp_path / "out.csv"))
    written = read_csv(tmp_path / "out.csv")
    assert np.array([written["time"], written["jawOpen"]]) == pytest.approx(np.array([SECOND, SECOND]), abs=1e-4)


def test_a_channel_whose_key_is_empty_is_left_and_not_matched(cube, scene, path):
    cube.shape_key_add(name="tongueOut", from_mix=False)
    take = read_take(write_csv(path, SECOND, jawOpen=1, tongueOut=0.5))
    summary = apply_take(cube, scene, take, "Tongue", ImportOptions())
    assert (summary.matched, summary.left) == (("jawOpen",), ("tongueOut",))
    scene.frame_set(2)
    assert blocks(cube)["tongueOut"].value == 0.5


def test_a_pinned_key_that_hides_the_take_is_named(cube, path):
    cube.show_only_shape_key = True
    load(write_csv(path, SECOND, jawOpen=1))
    assert 'Shape Key Lock is on for "Cube"' in current_take(cube).summary


def test_a_driven_key_is_named(cube, path):
    drive(cube, "jawOpen", cube, "location.x")
    load(write_csv(path, SECOND, jawOpen=1, mouthLeft=0.5))
    assert any("jawOpen" in line and "Drivers" in line for line in current_take(cube).summary.splitlines())


def test_a_file_with_no_times_needs_a_rate(cube, scene, path):
    path.write_text("jawOpen,mouthLeft,mouthRight\n" + "".join(f"{row / 10},0,0\n" for row in range(11)))
    with pytest.raises(RuntimeError, match="rate"):
        load(path)
    load(path, fps=10)
    assert sliders(cube, [13])["jawOpen"] == pytest.approx(0.5)


def test_a_table_in_doubtful_units_is_refused_until_they_are_given(face, path):
    path.write_text("time,jawOpen,HeadYaw,HeadPitch,HeadRoll\n0,0,0,0,0\n0.5,4,3,0,0\n")
    with pytest.raises(RuntimeError, match="weight_scale="):
        load(path)
    with pytest.raises(RuntimeError, match="angle_unit='DEGREES'"):
        load(path, weight_scale=5)
    load(path, weight_scale=5, angle_unit="DEGREES")
    assert sliders(face, [13])["jawOpen"] == pytest.approx(0.8)
    assert np.diff(nose_yaws(face, [1, 13])) == pytest.approx(3, abs=0.05)


@pytest.mark.slow
def test_every_part_of_the_character_takes_the_same_take(face, path):
    write_csv(path, SECOND, yawed(20 * SECOND), jawOpen=SECOND)
    played = []
    for obj in list(bpy.context.scene.objects):
        activate(obj)
        load(path)
        played.append(vertices(face, [20]))
        bpy.ops.face_dynamics.remove_take(take="take")
    assert len(played) > 3
    assert np.ptp(played, axis=0).max() < 1e-6 < np.abs(played[0] - vertices(face, [20])).max()


def test_several_files_are_each_laid_over_what_played_before(cube, tmp_path):
    write_csv(tmp_path / "a.csv", SECOND, jawOpen=0.4)
    write_csv(tmp_path / "b.csv", SECOND, mouthLeft=0.7)
    bpy.ops.face_dynamics.import_take(directory=str(tmp_path), files=[{"name": "a.csv"}, {"name": "b.csv"}])
    for take, expected in (("b", [0, 0.7]), ("a", [0.4, 0])):
        bpy.ops.face_dynamics.show_take(take=take)
        assert [sliders(cube, [5])[name][0] for name in ("jawOpen", "mouthLeft")] == pytest.approx(expected)


@pytest.mark.parametrize("fault", ["broken", "missing", "unmatched", "tweak", "solo", "trim", "neutral"])
def test_an_error_leaves_the_scene_unchanged(cube, scene, tmp_path, fault):
    key(cube, "jawOpen", {1: 0, 12: 1})
    track = push_down(cube)
    twin = bpy.data.objects.new("Twin", cube.data)
    scene.collection.objects.link(twin)
    twin.location.x, scene.frame_end = 5, 12
    write_csv(tmp_path / "a.csv", SECOND, jawOpen=0.4)
    second = write_csv(tmp_path / "b.csv", SECOND, **{"cheekPuff" if fault == "unmatched" else "jawOpen": 1})
    if fault == "broken":
        second.write_text(second.read_text()[:-30])
    if fault == "missing":
        second.unlink()
    if fault == "tweak":
        cube.data.shape_keys.animation_data.nla_tracks.active = track
        cube.data.shape_keys.animation_data.use_tweak_mode = True
    track.is_solo = fault == "solo"
    options = {"trim": {"trim_start": 9}, "neutral": {"neutral": "FRAME", "neutral_frame": 99}}.get(fault, {})

    def state():
        return (
            vertices(cube).tolist(),
            len(bpy.data.actions),
            cube.data,
            scene.frame_end,
            len(take_settings(cube).takes),
        )

    before = state()
    with pytest.raises(RuntimeError) as error:
        bpy.ops.face_dynamics.import_take(
            directory=str(tmp_path), files=[{"name": "a.csv"}, {"name": "b.csv"}], **options
        )
    assert "Traceback" not in str(error.value)
    assert state() == before


@pytest.mark.filterwarnings("ignore:.*frame_start:DeprecationWarning")
@pytest.mark.skipif(not bpy.app.build_options.audaspace, reason="this build of Blender has no audio")
def test_audio_follows_its_take(cube, scene, path):
    with wave.open(str(path.with_suffix(".wav")), "wb") as audio:
        audio.setparams((1, 2, 8000, 0, "NONE", ""))
        audio.writeframes(bytes(16000))
    load(write_csv(path, SECOND, jawOpen=1), start_frame=30, trim_start=0.5)
    editor = scene.sequence_editor
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    assert [(strip.frame_start, strip.mute) for strip in strips] == [(18, False)]
    bpy.ops.face_dynamics.show_take(take="")
    assert strips[0].mute
    bpy.ops.face_dynamics.remove_take(take="take")
    assert not strips
