"""Drop a video on the character with no landmark model, name one when asked, and undo."""

import os
import runpy
from pathlib import Path

import bpy

until = runpy.run_path(str(Path(__file__).with_name("track_capture.py")))["until"]


def scenario(user):
    model = os.environ.pop("FACE_DYNAMICS_LANDMARKER")
    os.environ["XDG_DATA_HOME"] = str(user.folder / "data")
    stored = user.folder / "data" / "face_dynamics" / "face_landmarker.task"
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        bpy.ops.ed.undo_push(message="Head")
    name, before = bpy.context.view_layer.objects.active.name, len(bpy.data.objects)
    yield from user.look_at((-0.15, 0, 0.1), 1.0)
    jobs = user.module("face_dynamics_addon.ui.base.job_progress").jobs
    video = str(user.module("face_dynamics_addon.demo").SAMPLE_VIDEO)
    handler = user.module("face_dynamics_addon.ui.tracking.track_capture").DropFootage

    def takes():
        return len(bpy.data.objects[name].face_dynamics_takes.takes)

    def drop(**options):
        yield from user.move((230, 640))
        with user.in_viewport():
            assert handler.poll_drop(bpy.context) and ".mp4" in handler.bl_file_extensions.split(";")
            bpy.ops.face_dynamics.track_capture("INVOKE_DEFAULT", True, filepath=video, **options)
        yield from user.wait()

    yield from drop()
    yield from user.screenshot("dialog")
    yield from user.send("RET", "PRESS")
    assert jobs
    yield from until(lambda: not jobs)
    yield from user.screenshot("offline")
    yield from user.press("ESC")
    assert not (jobs or takes() or stored.exists())

    yield from drop(asks_landmarker=True, landmarker=model)
    yield from user.press("RET")
    yield from until(takes)
    assert stored.exists() and len(bpy.data.objects) == before + 1
    for frame in (1, 45):
        bpy.context.scene.frame_set(frame)
        yield from user.screenshot(f"frame_{frame}")
    yield from user.press("Z", ctrl=True)
    assert (takes(), len(bpy.data.objects)) == (0, before)
