"""A scene saved by release 0.1.0 opens whole, exports and can be worked on. tests/released has how it was made."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from support.baking import blocks, key, reopen, sliders, world
from support.clip_files import import_clamped, meshes_played, worst_error
from support.taking import load, read_csv, write_csv

from face_dynamics.face_dynamics_addon import analyzing
from face_dynamics.face_dynamics_addon.bakes import baking
from face_dynamics.face_dynamics_addon.face.soft_key_records import read_soft_keys
from face_dynamics.face_dynamics_addon.painting import PaintSession
from face_dynamics.face_dynamics_addon.scene.character import key_names

ops = bpy.ops.face_dynamics
RELEASED = Path(__file__).parents[1] / "released"
FRAMES = [1, 9, 17, 25, 33, 40]
PLAYED = np.load(RELEASED / "played.npz")


@pytest.fixture
def face():
    bpy.ops.wm.open_mainfile(filepath=str(RELEASED / "scene.blend"))
    return bpy.context.object


def misses(face, state, shift=0, frames=slice(None)):
    """The greatest distance, in metres, from what that release played."""
    return np.abs(world(face, FRAMES)[:, ::10] - PLAYED[state] - shift)[frames].max()


def test_all_that_was_stored_is_there_and_plays_as_it_did(face, tmp_path):
    assert misses(face, "baked") < 1e-6
    assert face.data.face_dynamics_muscles.keys() == ["Smile", "Lift"]
    assert face.face_dynamics.preset == "HEAVY" and face.face_dynamics.key_roles.keys() == ["cheekPuff"]
    assert face.face_dynamics_mapping.muscle_channel == "mouthSmileLeft"
    units = analyzing.read_analysis(face, bpy.context.scene).units
    assert units.intensity_of(12) == pytest.approx(read_csv(RELEASED / "units.csv")["AU12_r"], abs=0.01)
    ops.edit_source()
    assert misses(face, "speech") < 1e-6
    ops.show_bake()
    assert misses(face, "baked") < 1e-6 and not baking.is_edited(face)
    for take in ("", "speech", "strip", ""):
        ops.show_take(take=take)
        face = reopen(tmp_path / "shot.blend")
        assert misses(face, take or "own") < 1e-6, take


@pytest.mark.slow
def test_it_exports(face, tmp_path):
    ops.export_units(filepath=str(tmp_path / "units.csv"))
    assert read_csv(tmp_path / "units.csv")["AU12_r"].max() > 1
    ops.export_take(filepath=str(tmp_path / "take.csv"))
    assert read_csv(tmp_path / "take.csv")["jawOpen"] == pytest.approx(np.arange(25) / 30, abs=1e-3)
    ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    expected = {"Face": meshes_played(FRAMES)["Face"]}
    import_clamped(tmp_path / "clip.glb")
    assert worst_error(tmp_path / "clip.glb", expected, FRAMES) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("take", ["speech", "strip"])
def test_its_takes_follow_edits_to_the_animation_under_them(face, take):
    ops.show_take(take="")
    blocks(face)["mouthPucker"].name, blocks(face)["jawOpen"].name = "Kiss", "Open"
    for frame, x in {1: 0, 40: 0.1}.items():
        face.parent.location = x, 0, 1
        face.parent.keyframe_insert("location", frame=frame)
    ops.show_take(take=take)
    assert misses(face, take, shift=(0, 0, 1)) < 1e-5


@pytest.mark.slow
def test_its_muscles_can_be_worked_on(face, tmp_path):
    blocks(face)["Lift"].name = "Raise"
    face.parent.scale = (2, 2, 2)
    for obj in (face.parent, *face.parent.children):
        obj.select_set(True)
    bpy.ops.object.transform_apply(location=False, rotation=False)
    load(write_csv(tmp_path / "new.csv", np.arange(40) / 24, mouthSmileLeft=0.6))
    assert sliders(face, [9])["Raise"] == pytest.approx(0.6)
    assert PaintSession(face).muscle_name == "Raise"
    key(face, "Smile", {33: 0, 35: 1})
    ops.simulate()
    assert sliders(face, range(35, 41))["Smile"].max() > 1.05
    assert {name for name in key_names(face) if name.startswith("Soft")} == set(read_soft_keys(face).in_use)


def test_outside_its_strip_the_take_leaves_the_keys_at_rest(face):
    ops.show_take(take="strip")
    assert sliders(face, [1, 40])["mouthPucker"].tolist() == [0, 0]


def test_an_edit_to_its_bake_is_exported_until_the_take_changes(face, tmp_path):
    key(face, "jawOpen", {5: 1})
    ops.export_take(filepath=str(tmp_path / "take.csv"))
    assert read_csv(tmp_path / "take.csv")["jawOpen"][0] == pytest.approx(1)
    ops.show_take(take="strip")
    with pytest.raises(RuntimeError, match="edited the bake"):
        ops.export_clip(filepath=str(tmp_path / "clip.glb"))
