"""A bake knows when something that it was simulated from has changed."""

import bpy
import numpy as np
import pytest
from support.baking import blocks, key, push_down, reopen, sliders, vertices
from support.taking import load, read_csv, write_csv

from face_dynamics.face_dynamics_addon.bakes import bake_record, baking
from face_dynamics.face_dynamics_addon.face.cache import cached
from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.simulation import update_bake
from face_dynamics.face_dynamics_addon.simulation.staleness import is_stale

ops = bpy.ops.face_dynamics


@pytest.fixture
def baked(face, scene):
    """The sample head, with a smile, and a head that aims at a moving empty."""
    scene.frame_end = 12
    key(face, "mouthSmileLeft", {2: 0, 5: 1})
    key(face, "jawOpen", {1: 0, 12: 0.5})
    target = bpy.data.objects.new("Target", None)
    scene.collection.objects.link(target)
    for frame, x in {1: 0, 6: 0.3}.items():
        target.location = x, 0, 1
        target.keyframe_insert("location", index=0, frame=frame)
    face.parent.pose.bones["head"].constraints.new("DAMPED_TRACK").target = target
    ops.simulate()
    return face


def source_curve(face):
    return actions.value_curves(bake_record.source_of(face).bag)["mouthSmileLeft"]


def in_source(edit):
    return lambda face: (ops.edit_source(), edit(face), ops.show_bake())


def target():
    return bpy.data.objects["Target"]


CHANGES = {
    "a keyframe of the hidden source": lambda face: setattr(source_curve(face).keyframe_points[1], "co_ui", (8, 1)),
    "a new curve": in_source(lambda face: key(face, "cheekPuff", {1: 0, 3: 1})),
    "a muted strip": in_source(lambda face: setattr(push_down(face), "mute", True)),
    "a slider": in_source(lambda face: setattr(blocks(face)["cheekPuff"], "value", 0.5)),
    "a target's curve": lambda _: setattr(actions.curves(actions.playing(target()))[0].keyframe_points[1].co, "y", 1),
    "a target's place": lambda _: setattr(target().location, "z", 0.4),
    "a constraint": lambda face: setattr(face.parent.pose.bones["head"].constraints[0], "influence", 0.2),
    "the tissue": lambda face: setattr(face.face_dynamics, "preset", "HEAVY"),
    "a role": lambda face: setattr(face.face_dynamics.key_roles.add(), "name", "mouthSmileLeft"),
    "a sculpt": lambda face: setattr(blocks(face)["mouthSmileLeft"].data[9].co, "z", 0.2),
    "the weights": lambda face: face.vertex_groups["head"].remove(range(len(face.data.vertices))),
    "the rate": lambda _: setattr(bpy.context.scene.render, "fps", 60),
    "the range": lambda _: setattr(bpy.context.scene, "frame_start", 4),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed_and_the_update_is_a_fresh_simulation(baked, scene, change):
    assert not cached(is_stale, baked, scene)
    before = vertices(baked)
    CHANGES[change](baked)
    baked.update_tag()
    bpy.context.view_layer.update()
    assert cached(is_stale, baked, scene)
    assert "out of date" in update_bake(baked, scene)[0]
    assert not is_stale(baked, scene)
    updated = vertices(baked)
    ops.clear_bake()
    ops.simulate()
    assert np.abs(vertices(baked) - updated).max() < 1e-6 < np.abs(before - updated).max()


@pytest.mark.slow
def test_looking_switching_and_reopening_change_nothing(baked, scene, tmp_path):
    bake = bake_record.find_bake(baked)
    for press in (ops.edit_source, ops.show_bake, ops.analyze, ops.edit_source):
        press()
        scene.frame_set(scene.frame_current + 2)
        assert not is_stale(baked, scene)
        assert update_bake(baked, scene) == [] and bake_record.find_bake(baked) == bake
    assert not is_stale(reopen(tmp_path / "shot.blend"), bpy.context.scene)


@pytest.mark.slow
def test_a_bake_is_current_again_when_its_take_is_shown_again(face, scene, tmp_path):
    scene.frame_end = 12
    load(write_csv(tmp_path / "a.csv", np.arange(5) / 24, jawOpen=np.arange(5) / 4))
    ops.simulate()
    for take, stale in (("", True), ("a", False)):
        ops.show_take(take=take)
        assert is_stale(face, scene) == stale


@pytest.mark.slow
def test_export_take_updates_the_bake_that_plays(baked, tmp_path):
    CHANGES["a keyframe of the hidden source"](baked)
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    ops.simulate()
    assert read_csv(tmp_path / "out.csv")["mouthSmileLeft"] == pytest.approx(sliders(baked)["mouthSmileLeft"], abs=1e-4)


def test_a_range_that_ends_sooner_plays_the_same_bake(baked, scene):
    scene.frame_end = 8
    assert not is_stale(baked, scene) and update_bake(baked, scene) == []
    kept = vertices(baked, range(1, 9))
    ops.simulate()
    assert np.abs(vertices(baked, range(1, 9)) - kept).max() < 1e-5


def test_an_edited_bake_is_exported_as_it_is_until_its_source_changes(baked, tmp_path):
    key(baked, "jawOpen", {3: 1})
    blocks(baked)["tongueOut"].name, baked.parent.data.bones[-1].name = "Unused", "Other"
    ops.export_take(filepath=str(tmp_path / "out.csv"))
    assert read_csv(tmp_path / "out.csv")["jawOpen"][2] == pytest.approx(1)
    baked.face_dynamics.amount = 2
    with pytest.raises(RuntimeError, match="edited the bake"):
        ops.export_take(filepath=str(tmp_path / "later.csv"))
    assert baking.is_edited(baked) and not (tmp_path / "later.csv").exists()


@pytest.mark.slow
def test_motion_that_no_fingerprint_sees_is_simulated_again(baked, scene):
    """Here it comes from a mesh's vertices."""
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, 1))
    plane, constraint = bpy.context.object, baked.parent.pose.bones["head"].constraints[0]
    plane.vertex_groups.new(name="Corner").add([0], 1, "REPLACE")
    constraint.target, constraint.subtarget = plane, "Corner"
    update_bake(baked, scene)
    before = sliders(baked)["Soft 01"]
    plane.data.vertices[0].co.x += 3
    update_bake(baked, scene)
    assert np.abs(sliders(baked)["Soft 01"] - before).max() > 1e-3
