"""Connect, record from `send`, stop, simulate and undo."""

import time
from itertools import pairwise

import bpy

ops = bpy.ops.face_dynamics
JAW = 0.75


def show_panel(user):
    """Blender cannot open a panel from a script, but shows one that has no header."""
    panel = user.module("face_dynamics_addon.ui.live.live_panel").LivePanel
    bpy.utils.unregister_class(panel)
    panel.bl_options = {"HIDE_HEADER"}
    bpy.utils.register_class(panel)
    with user.in_viewport():
        ops.add_sample_head("EXEC_DEFAULT", True)
    yield from user.open_sidebar()


def jaw():
    return bpy.data.objects["Face"].data.shape_keys.key_blocks["jawOpen"].value


def record(user):
    """Connect and record, and send a take until some of it is on disk and shows."""
    settings = bpy.context.window_manager.face_dynamics_live
    settings.host, settings.port, settings.countdown = "127.0.0.1", 0, 0
    (take := user.folder / "take.csv").write_text("time,jawOpen\n" + "".join(f"{n / 60},{JAW}\n" for n in range(20)))
    with user.in_viewport():
        ops.connect()
    yield from user.screenshot("waiting")
    with user.in_viewport():
        ops.start_recording()
    (connection,) = user.module("face_dynamics_addon.live.state").connections.values()
    while connection.recorder.count < 2 or jaw() != JAW:
        assert not user.module("cli").main(["send", str(take), "--host=127.0.0.1", f"--port={connection.source.port}"])
        yield from user.wait()
    assert user.window.screen.is_animation_playing


def check_that_a_slow_scene_drops_frames(user):
    frames = []

    def slowly(scene, *_):
        frames.append(scene.frame_current)
        time.sleep(0.15)

    bpy.app.handlers.frame_change_post.append(slowly)
    while len(frames) < 5:
        yield from user.wait()
    bpy.app.handlers.frame_change_post.remove(slowly)
    assert any((after - before) % bpy.context.scene.frame_end > 1 for before, after in pairwise(frames)), frames


def scenario(user):
    connections = user.module("face_dynamics_addon.live.state").connections
    bpy.context.scene.frame_end = 24
    yield from show_panel(user)
    yield from record(user)
    yield from user.screenshot("recording")
    yield from check_that_a_slow_scene_drops_frames(user)
    with user.in_viewport():
        bpy.ops.wm.save_as_mainfile(filepath=str(saved := user.folder / "recording.blend"), copy=True)
    with bpy.data.temp_data() as data:
        with data.libraries.load(str(saved)) as (stored, loaded):
            loaded.scenes = stored.scenes
        assert (loaded.scenes[0].sync_mode, bpy.context.scene.sync_mode) == ("NONE", "AUDIO_SYNC")
    with user.in_viewport():
        ops.stop_recording("EXEC_DEFAULT", True)
        assert not connections and not user.window.screen.is_animation_playing
        bpy.context.scene.frame_set(10_000)
        assert jaw() == JAW
        ops.simulate("EXEC_DEFAULT", True)
    yield from user.move(user.pixel((0, 0, 0)))
    for takes in (1, 0):
        yield from user.press("Z", ctrl=True)
        assert len(bpy.data.objects["Face"].face_dynamics_takes.takes) == takes
    assert jaw() == 0 and not bpy.data.actions and bpy.context.scene.sync_mode == "NONE"

    with user.in_viewport():
        bpy.ops.ed.undo_push(message="Something to undo while recording")
    yield from record(user)
    yield from user.press("Z", ctrl=True)
    assert not connections and jaw() == 0 and not user.window.screen.is_animation_playing
    with user.in_viewport():
        ops.discard_recording()
