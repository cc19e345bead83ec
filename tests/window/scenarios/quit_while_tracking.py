"""Quit in the middle of a long capture."""

import runpy
from pathlib import Path

import bpy

TRACKING = runpy.run_path(str(Path(__file__).with_name("track_capture.py")))


def scenario(user):
    jobs = user.module("face_dynamics_addon.ui.base.job_progress").jobs
    long = TRACKING["lay_out"](user.folder / "long", user.module("face_dynamics_addon.demo").SAMPLE_CAPTURE, 20_000)
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        bpy.ops.face_dynamics.track_capture(filepath=str(long), interactive=True)
    yield from TRACKING["until"](lambda: jobs[0].progress[1])
    (user.folder / "tracker.pid").write_text(*TRACKING["children"]())
    print("Scenario finished", flush=True)
    with user.in_viewport():
        bpy.ops.wm.quit_blender()
    yield from TRACKING["until"](lambda: False)
