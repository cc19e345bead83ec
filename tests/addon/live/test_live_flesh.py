from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from support.baking import activate, blocks, key, link_with_overrides, played_without_the_extension, vertices, world
from support.bone_face import SMILE, bone_face
from support.performing import SHAKE, all_frames, dab, key_control, secondary, turn_head
from support.phones import shown
from support.processes import PATIENCE
from support.props import move
from support.skinning import bone_for_key
from support.streaming import SMILE_LEFT, live_link
from support.taking import load

from face_dynamics.core.poses.pose import ControlChannel
from face_dynamics.face_dynamics_addon.live import flesh
from face_dynamics.face_dynamics_addon.live.flesh import preview
from face_dynamics.face_dynamics_addon.live.state import flesh_faults, live_flesh
from face_dynamics.face_dynamics_addon.ui.live import flesh as flesh_ui

ops = bpy.ops.face_dynamics
TAKE = Path(flesh.__file__).parents[3] / "samples" / "take.csv"


@pytest.fixture(autouse=True)
def wait(monkeypatch):
    """Lets so many seconds pass on a clock of the test's own, with the timer's ticks."""
    clock = SimpleNamespace(now=0.0)
    for module in (flesh, preview):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def run(seconds):
        for _ in range(round(seconds / flesh_ui.TICK)):
            clock.now += flesh_ui.TICK
            flesh_ui.tick()
            for each in live_flesh.values():
                if each.preview and each.preview.shot:
                    each.preview.shot.departures.result(PATIENCE)

    yield run
    flesh_ui.unregister()


@pytest.fixture
def acting(face, scene):
    scene.frame_end = 36
    turn_head(face, SHAKE)
    key(face, "jawOpen", {4: 0, 9: 0.8, 14: 0})
    key(face, "mouthSmileLeft", {12: 0, 16: 0.8, 26: 0.8, 30: 0})
    return face


def miss(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def live_and_baked(face, wait, frames=None):
    """What Live Flesh and the bake add to the mesh at each frame."""
    frames = frames or all_frames()
    keyed = vertices(face, frames)
    ops.toggle_live_flesh()
    wait(1)
    live = vertices(face, frames) - keyed
    ops.toggle_live_flesh()
    baked = secondary(face, frames)[1]
    assert np.abs(baked).max() > 0.0005
    return live, baked


def stored():
    """All that the file holds, as far as a preview could change it."""
    data = [getattr(bpy.data, kind).keys() for kind in ("objects", "meshes", "node_groups", "actions", "scenes")]
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    sliders = [[(each.name, each.value) for each in keys.key_blocks] for keys in bpy.data.shape_keys]
    return data, sliders, [[(each.name, each.is_active) for each in obj.modifiers] for obj in meshes]


def test_scrubbing_a_take_in_any_order_shows_the_bake(face, scene, wait):
    load(TAKE)
    scene.frame_end = 48
    live, baked = live_and_baked(face, wait, np.random.default_rng(0).integers(1, 49, 16).tolist())
    assert miss(live, baked) < 0.02


def test_an_edit_shows_at_once_as_the_shot_plays(acting, scene, wait):
    ops.toggle_live_flesh()
    wait(1)
    acting.face_dynamics.speed = 4
    key_control(acting, "amount", {1: 0.7, 30: 1.2})
    scene.frame_set(36)
    live = vertices(acting, all_frames())  # No time passes, so the shot is not read again.
    ops.toggle_live_flesh()
    keyed, baked = secondary(acting)
    assert miss(live - keyed, baked) < 0.08


@pytest.mark.slow
def test_a_long_range_is_solved_around_the_current_frame(face, scene, wait):
    scene.frame_end = 1500
    turn_head(face, {frame + 700: angles for frame, angles in SHAKE.items()})
    scene.frame_set(700)
    assert miss(*live_and_baked(face, wait, range(730, 700, -3))) < 0.02
    assert (scene.frame_start, scene.frame_end) == (1, 1500)


@pytest.mark.slow
def test_a_faces_bones_move_the_flesh_as_in_the_bake(scene, wait):
    face, scene.frame_end = activate(bone_face().face), 20
    corner = face.parent.pose.bones["corner.L"]
    for frame, height in {3: 0, 5: 0.008}.items():
        corner.location.y = height
        corner.keyframe_insert("location", frame=frame)
    assert miss(*live_and_baked(face, wait)) < 0.05


def test_an_edit_to_a_jaw_bones_curve_shakes_the_flesh_at_once(face, scene, wait):
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH" and obj != face])
    jaw, scene.frame_end = bone_for_key(face, "jawOpen", "jaw"), 24
    ops.toggle_live_flesh()
    move(jaw, {3: (0, 0, 0), 7: (0.25, 0, 0), 11: (0, 0, 0), 15: (0.2, 0, 0)}, "rotation_euler")
    live = vertices(face, all_frames())  # No time passes, so the shot is not read.
    ops.toggle_live_flesh()
    keyed, baked = secondary(face)
    assert np.abs(baked).max() > 0.0003 and miss(live - keyed, baked) < 0.1


def test_it_shows_again_after_the_jaw_bone_is_renamed(face, scene, wait):
    jaw = bone_for_key(face, "jawOpen", "jaw")
    ops.toggle_live_flesh()
    jaw.name = "mandible"
    scene.frame_set(2)
    wait(1)
    assert "Live Flesh" in face.modifiers and not flesh_faults


def test_a_dragged_slider_overshoots_and_settles_and_keeps_its_value(face, scene, wait):
    scene.tool_settings.use_keyframe_insert_auto, smile = True, blocks(face)["mouthSmileLeft"]
    rest = shown(face)
    smile.value = 0.7
    way = shown(face) - rest
    smile.value = 0
    ops.toggle_live_flesh()
    wait(0.5)
    reached = []
    for value in (0.1, 0.35, 0.6, *[0.7] * 20):
        smile.value = value
        wait(1 / 60)
        reached.append(np.vdot(shown(face) - rest, way) / np.vdot(way, way))
    assert reached[1] < 0.4 and max(reached) > 1.1
    wait(3)
    np.testing.assert_allclose(shown(face), rest + way, atol=5e-5)
    assert smile.value == pytest.approx(0.7) and not bpy.data.actions


def test_the_flesh_holds_on_the_frame_where_scrubbing_stops(acting, scene, wait):
    keyed = vertices(acting, [12])[0]
    ops.toggle_live_flesh()
    stopped = vertices(acting, range(1, 13))[-1]
    wait(2)
    assert np.abs(stopped - keyed).max() > 0.001
    assert miss(vertices(acting, [12])[0] - keyed, stopped - keyed) < 0.15


def test_an_edit_to_earlier_keyframes_shows_on_the_frame_that_is_held(face, scene, wait):
    scene.frame_end = 12
    key(face, "mouthSmileLeft", {1: 0, 4: 0, 6: 0.9, 8: 0})
    scene.frame_set(8)
    keyed = shown(face)
    ops.toggle_live_flesh()
    wait(1)
    assert np.abs(shown(face) - keyed).max() > 0.0005
    key(face, "mouthSmileLeft", {6: 0})
    blocks(face)["mouthSmileLeft"].value = 0
    face.data.shape_keys.animation_data.action.update_tag()
    wait(1)
    np.testing.assert_allclose(shown(face), keyed, atol=5e-5)


def test_a_change_of_tissue_shows_on_the_frame_that_is_held(acting, scene, wait):
    scene.frame_set(12)
    ops.toggle_live_flesh()
    wait(1)
    acting.face_dynamics.speed = 4
    acting.update_tag()  # as the sidebar does
    wait(4)
    live = vertices(acting, [12])
    ops.toggle_live_flesh()
    keyed, baked = secondary(acting, [12])
    assert miss(live - keyed, baked) < 0.02


def test_a_performer_moves_the_flesh_as_the_bake_of_the_recording_does(face, scene, connect, wait):
    scene.render.fps, scene.frame_end = 60, 120
    ops.toggle_live_flesh()
    phone, live = connect(), []
    ops.start_recording()
    for angle in np.arange(120) * 2 * np.pi / 30:
        phone.show(0.3 * (1 - np.cos(1.5 * angle)), yaw=0.25 * (1 - np.cos(angle)))
        wait(1 / 60)
        live.append(shown(face))
    ops.toggle_live_flesh()
    first = phone.connection.finish().first
    keyed = world(face, frames := range(first + 60, first + 110))
    ops.simulate()
    assert miss(live[60:110] - keyed, world(face, frames) - keyed) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize("is_on_first", [True, False])
def test_a_performer_moves_the_flesh_of_a_face_of_bones_as_the_bake_does(scene, connect, wait, is_on_first):
    unused = {ControlChannel("location", "corner.L", 2): 0.01, ControlChannel("location", "chin", 1): 0.01}
    face = activate(bone_face(mouthSmileLeft=SMILE, mouthPucker=unused).face)
    scene.render.fps, scene.frame_end = 60, 120
    before = stored()
    if is_on_first:
        ops.toggle_live_flesh()
    phone, live = connect(), []
    if not is_on_first:
        ops.toggle_live_flesh()
    wait(1)
    ops.start_recording()
    for frame in range(1, 121):
        phone.send(live_link(frame, {SMILE_LEFT: 0.5 * (1 - np.cos(frame * np.pi / 10))}))
        wait(1 / 60)
        live.append(shown(face))
    ops.toggle_live_flesh()
    assert stored() == before
    first = phone.connection.finish().first
    keyed = world(face, frames := range(first + 60, first + 110))
    ops.simulate()
    assert miss(live[60:110] - keyed, world(face, frames) - keyed) < 0.15


def test_turning_it_off_restores_everything_and_poses_with_no_key_outlast_it(acting, scene, wait):
    scene.frame_set(10)
    blocks(acting)["jawOpen"].value, acting.parent.pose.bones["head"].rotation_euler = 0.33, (0.4, 0, 0)
    posed, before = shown(acting), stored()
    ops.toggle_live_flesh()
    wait(2)
    assert 1e-4 < np.abs(shown(acting) - posed).max() < 0.005  # Gravity pulls at the tilted head.
    ops.toggle_live_flesh()
    assert stored() == before
    np.testing.assert_array_equal(shown(acting), posed)


@pytest.mark.slow
def test_it_is_neither_saved_nor_simulated_twice(acting, scene, wait, tmp_path):
    frames = [8, 12, 16]
    keyed = vertices(acting, frames)
    ops.toggle_live_flesh()
    wait(1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    np.testing.assert_array_equal(played_without_the_extension(tmp_path / "a.blend", frames), keyed)
    wait(1)
    live = vertices(acting, frames)
    ops.simulate()
    wait(1)
    assert miss(vertices(acting, frames) - keyed, live - keyed) < 0.02
    ops.edit_source()
    wait(2)
    assert miss(vertices(acting, frames) - keyed, live - keyed) < 0.02
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert not live_flesh


@pytest.mark.parametrize("keep_original", [False, True])
def test_convert_to_mesh_keeps_nothing_of_it(acting, scene, wait, keep_original):
    scene.frame_set(10)
    keyed = shown(acting)
    ops.toggle_live_flesh()
    wait(2)
    live = shown(acting)
    assert np.abs(live - keyed).max() > 0.0005
    activate(acting)
    bpy.ops.object.convert(target="MESH", keep_original=keep_original)
    converted = bpy.context.object
    assert not converted.modifiers
    np.testing.assert_allclose([each.co for each in converted.data.vertices], keyed, atol=1e-6)
    wait(2)
    if keep_original:
        np.testing.assert_allclose(shown(acting), live, atol=1e-5)


def test_join_as_shapes_keeps_nothing_of_it(acting, scene, wait):
    scene.frame_set(10)
    keyed = shown(acting)
    scene.collection.objects.link(twin := bpy.data.objects.new("Twin", acting.data.copy()))
    ops.toggle_live_flesh()
    wait(2)
    live = shown(acting)
    activate(twin)
    acting.select_set(True)
    wait(0.5)
    bpy.ops.object.join_shapes()
    np.testing.assert_allclose([each.co for each in blocks(twin)[-1].data], keyed, atol=1e-6)
    activate(acting)
    wait(2)
    np.testing.assert_allclose(shown(acting), live, atol=1e-5)


def test_an_auto_save_that_caught_the_preview_opens_without_it(acting, wait, tmp_path):
    before = stored()
    ops.toggle_live_flesh()
    bpy.app.handlers.save_pre.remove(flesh_ui.hide)
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    finally:
        bpy.app.handlers.save_pre.append(flesh_ui.hide)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert stored() == before


@pytest.mark.slow
def test_a_new_muscle_and_fuller_cheeks_show(acting, scene, wait):
    ops.toggle_live_flesh()
    wait(1)
    dab(acting, name="Pull")
    key(acting, "Pull", {2: 0, 4: 1})
    wait(1)
    acting.face_dynamics.fullness = 1.6
    wait(2)
    live = vertices(acting, all_frames())
    ops.toggle_live_flesh()
    keyed, baked = secondary(acting)
    assert miss(live - keyed, baked) < 0.02


@pytest.mark.slow
def test_it_shows_on_a_linked_character_whose_override_saves_nothing_of_it(acting, wait, tmp_path):
    ops.prepare_rig()
    face = link_with_overrides(tmp_path / "library.blend", acting.name)
    bpy.context.scene.frame_end = 36
    keyed, own = vertices(face, all_frames()), face.modifiers.keys()
    ops.toggle_live_flesh()
    wait(1)
    bpy.ops.ed.undo_push()  # which records the modifier in the override
    assert np.abs(vertices(face, all_frames()) - keyed).max() > 0.002
    name = face.name
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    face = bpy.data.objects[name, None]
    assert face.modifiers.keys() == own
    np.testing.assert_array_equal(vertices(face, all_frames()), keyed)


def test_it_stays_on_when_a_key_is_added_or_deleted_during_playback(acting, scene, wait):
    ops.toggle_live_flesh()
    wait(1)
    for edit in (lambda: acting.shape_key_add(from_mix=False), lambda: acting.shape_key_remove(blocks(acting)[-1])):
        edit()
        vertices(acting, [8, 9])
        wait(2)
        assert live_flesh[acting.session_uid].preview.shot


def test_a_copy_does_not_keep_it_and_deleting_the_face_turns_it_off(acting, scene, wait):
    ops.toggle_live_flesh()
    copy = acting.copy()
    scene.collection.objects.link(copy)
    wait(0.6)
    assert "Live Flesh" in acting.modifiers and "Live Flesh" not in copy.modifiers
    bpy.data.objects.remove(acting)
    wait(0.6)
    assert not live_flesh and not flesh_faults and not bpy.data.node_groups and "Live Flesh" not in bpy.data.objects


def test_a_modifier_that_must_be_first_is_named(face):
    face.modifiers.new("Sculpt", "MULTIRES")
    before = stored()
    with pytest.raises(RuntimeError, match='under the modifier "Sculpt"'):
        ops.toggle_live_flesh()
    assert stored() == before and not live_flesh
