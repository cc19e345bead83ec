"""Track captures in the window: cancel with Esc, answer a question, and undo, edit, delete, load and disable."""

import os
import shutil
import threading
import time
from pathlib import Path

import bpy


def lay_out(folder, sample, count, intrinsics=True, step=1):
    """The sample's first frames, played forwards and backwards for as long as is wanted."""
    folder.mkdir()
    frames = sorted(sample.glob("*.png"))[:30]
    for index in range(count):
        (folder / f"{index * step:05}.png").symlink_to((frames + frames[::-1])[index % 60])
    if intrinsics:
        shutil.copy(sample / "intrinsics.json", folder)
    return folder / "00000.png"


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        yield


def scenario(user):
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        bpy.ops.ed.undo_push(message="Head")
    name = bpy.context.view_layer.objects.active.name
    yield from user.look_at((0.2, 0, 0.15), 0.8)
    yield from user.open_sidebar()
    jobs = user.module("face_dynamics_addon.ui.base.job_progress").jobs
    sample = user.module("face_dynamics_addon.demo").SAMPLE_CAPTURE
    long, short = lay_out(user.folder / "long", sample, 20_000), lay_out(user.folder / "short", sample, 30)
    bare = lay_out(user.folder / "bare", sample, 5, intrinsics=False)

    def titles():
        return [take.title for take in bpy.data.objects[name].face_dynamics_takes.takes]

    def contents():
        return len(bpy.data.objects), len(bpy.data.actions)

    def idle():
        assert threading.active_count() == 1
        return not jobs and not children() and not list(Path(bpy.app.tempdir).glob("tracking-*"))

    def drop(path, **options):
        yield from user.move((230, 640))
        with user.in_viewport():
            bpy.ops.face_dynamics.track_capture("INVOKE_DEFAULT", True, filepath=str(path), **options)
        yield from user.wait()

    before = contents()
    yield from user.click_button("track_capture")
    yield from user.wait(10)
    window = bpy.context.window_manager.windows[-1]
    (area,) = (area for area in window.screen.areas if area.type == "FILE_BROWSER")
    area.spaces.active.params.directory = bytes(long.parent)
    yield from user.wait()
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.file.execute()
    yield from user.move((600, 500))
    yield from until(lambda: jobs and jobs[0].progress[1] > 10)
    yield from user.screenshot("early")
    done = jobs[0].progress[1]
    yield from until(lambda: jobs[0].progress[1] > done + 150)
    yield from user.screenshot("later")
    assert children() and not idle()
    yield from user.press("ESC")
    yield from until(idle)
    assert (titles(), contents()) == ([], before)

    # An undo meanwhile replaces the face in memory, and the result waits for Edit Mode to end.
    with user.in_viewport():
        bpy.data.objects[name].location.x = 1
        bpy.ops.ed.undo_push(message="Move")
    yield from drop(short, add_points=True)
    yield from user.screenshot("dialog")
    yield from user.send("RET", "PRESS")
    with user.in_viewport():
        bpy.ops.ed.undo()
        bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode="EDIT")
    yield from until(lambda: "Waiting" in jobs[0].progress[0])
    yield from user.wait(20)
    assert not titles()
    yield from user.press("TAB")
    yield from until(idle)
    assert (titles(), len(bpy.data.objects)) == (["short"], before[0] + 3)
    bpy.context.scene.frame_set(25)
    yield from user.screenshot("tracked")
    yield from user.press("Z", ctrl=True)
    assert (titles(), contents(), bpy.context.mode) == ([], before, "OBJECT")

    yield from drop(bare)
    yield from user.press("RET")
    yield from until(idle)
    yield from user.screenshot("question")
    shutil.copy(sample / "intrinsics.json", bare.parent)
    yield from user.press("RET")
    yield from until(titles)

    doubtful = lay_out(user.folder / "doubtful", sample, 5, step=20)
    yield from drop(doubtful)
    yield from user.press("RET")
    yield from until(idle)
    yield from user.screenshot("time_question")
    yield from user.press("ESC")
    assert titles() == ["bare"]

    yield from drop(short, add_head=True)
    yield from user.send("RET", "PRESS")
    assert jobs
    bpy.data.objects.remove(bpy.data.objects[name])
    remaining = contents()
    yield from until(idle)
    assert contents() == remaining
    yield from user.screenshot("deleted")
    yield from user.move((900, 200))

    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
    yield from drop(long)
    yield from user.press("RET")
    yield from until(lambda: jobs and jobs[0].progress[1])
    bpy.ops.wm.read_homefile(use_empty=True)
    yield from until(idle)
    assert contents() == (0, 0)

    yield from user.wait()
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
    yield from drop(long)
    yield from user.press("RET")
    yield from until(lambda: jobs and jobs[0].progress[1])
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.face_dynamics")
    assert idle()
    yield from user.wait(10)
