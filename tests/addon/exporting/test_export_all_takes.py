"""Clips named after takes, and one file that holds them all."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.baking import activate, blocks, key, link_with_overrides, sliders
from support.clip_files import Gltf, choose_clip, import_clamped, meshes_played, worst_error
from support.taking import load, write_csv, yawed

from face_dynamics.face_dynamics_addon.bakes import bake_record
from face_dynamics.face_dynamics_addon.exporting import clips
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.character import character_meshes

ops = bpy.ops.face_dynamics
SPANS = {"Shake": range(1, 11), "Talk": range(5, 13)}


def add_takes(folder, **options):
    """The head shakes in one and not in the other, so they ask for different soft keys. Talk shows, and is baked."""
    bpy.context.scene.frame_end = 14
    shake, talk = (np.arange(len(frames)) / 24 for frames in SPANS.values())
    load(write_csv(folder / "Shake.csv", shake, yawed(25 * np.sin(20 * shake)), mouthSmileLeft=2 * shake), **options)
    ops.show_take(take="")
    load(write_csv(folder / "Talk.csv", talk, jawOpen=np.sin(15 * talk) ** 2), start_frame=5, **options)
    ops.simulate()


@pytest.fixture
def performer(face, tmp_path):
    """The sample head with few keys, since each takes time to export."""
    for obj in (*character_meshes(face), face):
        for block in blocks(obj)[1:]:
            if block.name not in {"jawOpen", "mouthSmileLeft", "mouthSmileRight", "eyeBlinkLeft", "eyeBlinkRight"}:
                block.driver_remove("value")
                obj.shape_key_remove(block)
    return face


def state(face):
    scene, listed = bpy.context.scene, face.face_dynamics_takes
    kinds = ("actions", "meshes", "shape_keys", "objects", "armatures", "scenes", "collections")
    bake = actions.first_bag(face.face_dynamics_bake)
    return (
        [sorted(getattr(bpy.data, kind).keys()) for kind in kinds],
        {action.name: action.use_fake_user for action in bpy.data.actions},
        (scene.frame_start, scene.frame_end, scene.frame_float),
        (bpy.context.mode, bpy.context.object, bpy.context.selected_objects),
        (listed.current, listed.highlighted, bake_record.is_baked(face), bake, actions.bag_fingerprint(bake)),
        [(obj.data, [(block.name, block.value) for block in blocks(obj)]) for obj in face.parent.children],
        [bone.matrix.copy() for bone in face.parent.pose.bones],
    )


@pytest.mark.slow
def test_a_clip_is_named_after_its_take_or_else_the_scene(performer, scene, tmp_path):
    add_takes(tmp_path)
    performer.face_dynamics_takes.takes[1].title = 'Say "é"'
    for name in ('Say "é"', scene.name):
        ops.export_clip(filepath=str(tmp_path / "clip.glb"))
        assert [each["name"] for each in Gltf(tmp_path / "clip.glb").tree["animations"]] == [name]
        ops.export_clip(filepath=str(tmp_path / "clip.fbx"))
        assert name.encode() + b"\x00\x01AnimStack" in (tmp_path / "clip.fbx").read_bytes()
        ops.show_take(take="")


@pytest.mark.slow
def test_a_stale_bake_is_simulated_again(performer, tmp_path):
    add_takes(tmp_path)
    ops.show_take(take="Shake")
    ops.export_clip(filepath=str(tmp_path / "clip.glb"))
    ops.simulate()
    expected = meshes_played(range(1, 15))
    import_clamped(tmp_path / "clip.glb")
    assert worst_error(tmp_path / "clip.glb", expected, range(1, 15)) < 2e-5


@pytest.mark.slow
@pytest.mark.parametrize(("name", "in_strip"), [("all.glb", False), ("all.fbx", False), ("all.glb", True)])
def test_each_clip_plays_as_its_take_simulated_over_its_own_frames(performer, scene, tmp_path, name, in_strip):
    add_takes(tmp_path, as_strip=in_strip)
    ops.export_clip(filepath=str(tmp_path / name), all_takes=True)
    expected = {}
    for title in ("Talk", "Shake"):
        ops.show_take(take=title)
        scene.frame_start, scene.frame_end = SPANS[title][0], SPANS[title][-1]
        ops.simulate()
        expected[title] = meshes_played(SPANS[title])
    import_clamped(tmp_path / name)
    for title, frames in SPANS.items():
        choose_clip(title)
        assert worst_error(tmp_path / name, expected[title], frames) < 2e-5
        if name == "all.glb":
            assert len(Gltf(tmp_path / name).weights("Face", "jawOpen", title)) == len(frames)


@pytest.mark.slow
def test_without_a_bake_takes_go_unsimulated_and_equal_titles_are_numbered(performer, tmp_path):
    add_takes(tmp_path)
    ops.clear_bake()
    performer.face_dynamics_takes.takes[1].title = "Shake"
    ops.export_clip(filepath=str(tmp_path / "all.glb"), all_takes=True)
    file = Gltf(tmp_path / "all.glb")
    assert_allclose(file.weights("Face", "jawOpen", "Shake 2"), sliders(performer, SPANS["Talk"])["jawOpen"], atol=1e-6)
    assert not bake_record.has_bake(performer) and not any(name.startswith("Soft") for name in file.targets("Face"))


@pytest.mark.slow
@pytest.mark.parametrize("source_shows", [False, True])
def test_the_scene_and_an_edited_bake_are_as_they_were(performer, scene, tmp_path, source_shows):
    add_takes(tmp_path)
    key(performer, "jawOpen", {8: 0.123})
    if source_shows:
        ops.edit_source()
    activate(performer.parent)
    bpy.ops.object.mode_set(mode="POSE")
    scene.frame_set(7, subframe=0.5)
    before = state(performer)
    ops.export_clip(filepath=str(tmp_path / "all.glb"), all_takes=True)
    assert state(performer) == before
    assert Gltf(tmp_path / "all.glb").weights("Face", "jawOpen", "Talk")[3] == pytest.approx(0.123)


@pytest.mark.slow
def test_an_edited_bake_of_part_of_a_take_does_not_cut_its_clip_short(performer, scene, tmp_path):
    add_takes(tmp_path)
    scene.frame_end = 7
    ops.simulate()
    key(performer, "jawOpen", {6: 0.123})
    ops.export_clip(filepath=str(tmp_path / "all.glb"), all_takes=True)
    assert np.ptp(Gltf(tmp_path / "all.glb").weights("Face", "jawOpen", "Talk")[3:]) > 0.3
    assert sliders(performer, [6])["jawOpen"] == pytest.approx(0.123)


def test_a_linked_character_is_as_it_was(performer, scene, tmp_path):
    ops.prepare_rig()
    face = link_with_overrides(tmp_path / "library.blend", performer.name)
    add_takes(tmp_path)
    bpy.context.scene.frame_set(7)
    before = state(face)
    ops.export_clip(filepath=str(tmp_path / "all.glb"), all_takes=True)
    assert state(face) == before
    assert np.ptp(Gltf(tmp_path / "all.glb").weights("Face", "Soft 01", "Shake")) > 0


@pytest.mark.slow
@pytest.mark.parametrize("step", ["simulate", "write_model"])
def test_a_failure_leaves_the_scene_and_the_old_file(performer, scene, tmp_path, monkeypatch, step):
    add_takes(tmp_path)
    (tmp_path / "all.glb").write_text("old")
    real = getattr(clips, step)

    def fail_afterwards(*arguments):
        real(*arguments)
        raise OSError("No space left")

    monkeypatch.setattr(clips, step, fail_afterwards)
    scene.frame_set(7)
    before = state(performer)
    with pytest.raises(RuntimeError, match="No space left"):
        ops.export_clip(filepath=str(tmp_path / "all.glb"), all_takes=True)
    assert state(performer) == before and (tmp_path / "all.glb").read_text() == "old"
