"""Blender is killed while it records. When it starts again, the take is recovered."""

import os
import runpy
import signal
from pathlib import Path

import bpy

LIVE = runpy.run_path(str(Path(__file__).with_name("live.py")))


def scenario(user):
    yield from LIVE["show_panel"](user)
    if not (killed := user.folder / "killed").exists():
        yield from LIVE["record"](user)
        killed.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    yield from user.screenshot("recover")
    with user.in_viewport():
        bpy.ops.face_dynamics.recover_recording()
    bpy.context.scene.frame_set(10_000)
    assert LIVE["jaw"]() == LIVE["JAW"]
    assert not user.module("face_dynamics_addon.live.state").unfinished_recordings()
