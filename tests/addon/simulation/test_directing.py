"""What keyed controls and Time Scale do to the evaluated mesh."""

import bpy
import numpy as np
import pytest
from support.baking import key, sliders, vertices
from support.performing import SHAKE, key_control, secondary, turn_head

from face_dynamics.core.batch.job import Job
from face_dynamics.face_dynamics_addon.rendering import run_job

ops = bpy.ops.face_dynamics
SMILE = {4: 0, 6: 0.8, 14: 0.8, 16: 0}
LAST = 36


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def perform(face, moves, slowed=1, start=0):
    """Key a smile, a shake of the head or both, `slowed` times as long and `start` frames late."""

    def retimed(values):
        return {start + 1 + slowed * (frame - 1): value for frame, value in values.items()}

    if "keys" in moves:
        key(face, "mouthSmileLeft", retimed(SMILE))
    if "head" in moves:
        turn_head(face, retimed(SHAKE))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "moves"), [("amount", "keys and head"), ("inertia", "head")])
def test_a_control_keyed_to_0_quiets_that_part_of_the_shot(face, scene, name, moves):
    scene.frame_end, face.face_dynamics.gravity = 3 * LAST, 0
    for start in (0, 2 * LAST):
        perform(face, moves, start=start)
    _, plain = secondary(face)
    key_control(face, name, {LAST: getattr(face.face_dynamics, name), LAST + 4: 0})
    ops.edit_source()
    _, added = secondary(face)
    first, second = slice(0, LAST - 1), slice(2 * LAST, None)
    assert rms(added[first] - plain[first]) < 0.05 * rms(plain[first])
    assert rms(added[second]) < 0.01 * rms(plain[second])


def test_gravity_keyed_to_0_lifts_the_sag(face, scene):
    scene.frame_end = 72
    turn_head(face, {1: (0, 0, 1.2)})
    key_control(face, "gravity", {24: 1, 30: 0})
    _, (sag, lifted) = secondary(face, [20, 72])
    assert np.abs(lifted).max() < 0.02 * np.abs(sag).max()


@pytest.mark.slow
@pytest.mark.parametrize("keyed", [False, True], ids=["set", "keyed"])
@pytest.mark.parametrize("moves", ["keys", "head"])
def test_a_shot_slowed_four_times_with_a_quarter_time_scale_is_the_same_motion(face, scene, moves, keyed):
    scene.frame_end = LAST
    perform(face, moves)
    _, plain = secondary(face)
    ops.clear_bake()
    for owner in (face.parent, face.data.shape_keys):
        owner.animation_data_clear()
    scene.frame_end, face.face_dynamics.time_scale = 4 * LAST - 3, 0.25
    perform(face, moves, slowed=4)
    if keyed:
        key_control(face, "time_scale", {1: 0.25})
    _, slow = secondary(face, range(1, 4 * LAST, 4))
    assert rms(slow - plain) < 0.1 * rms(plain)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values"),
    [("amount", {1: 1.5, 60: 0.5}), ("inertia", {1: 0, 60: 1}), ("time_scale", {10: 1, 40: 0.4})],
)
def test_analyze_recovers_the_source_under_a_keyed_control(face, scene, name, values):
    scene.render.fps, scene.frame_end, frames = 60, 90, range(1, 91)
    face.face_dynamics.contact = False
    key(face, "mouthSmileLeft", {10: 0.3, 13: 0.7, 50: 0.7, 53: 0.3})
    turn_head(face, {3 * frame: angles for frame, angles in SHAKE.items()})
    key_control(face, name, values)
    source = sliders(face, frames)["mouthSmileLeft"]
    ops.simulate()
    motion = sliders(face, frames)["mouthSmileLeft"]
    ops.analyze()
    ops.use_as_source()
    assert rms(sliders(face, frames)["mouthSmileLeft"] - source) < 0.25 * rms(motion - source)


def test_a_batch_keeps_the_rigs_keyed_amount_under_another_preset(face, tmp_path):
    key_control(face, "amount", {20: 1, 22: 0})
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    rows = "".join(f"{row / 24},{0.6 * (row % 24 > 4 and row % 24 < 12)}\n" for row in range(48))
    (tmp_path / "line.csv").write_text(f"time,mouthSmileLeft\n{rows}")
    (folder := tmp_path / "out").mkdir()
    job = Job(str(tmp_path / "rig.blend"), tmp_path / "line.csv", "line", outputs=("blend",), tissue="cartoon")
    run_job(job, folder, lambda *step: None)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "line.blend"))
    face = bpy.context.view_layer.objects.active = bpy.data.objects["Face"]
    baked = vertices(face, [8, 32])
    ops.edit_source()
    loud, quiet = np.abs(baked - vertices(face, [8, 32])).max(axis=(1, 2))
    assert face.face_dynamics.preset == "CARTOON" and quiet < 0.01 * loud
