"""Simulate beside the user's work: cancel with Esc, undo meanwhile and afterwards, load a file, and disable."""

import threading

import bpy


def scenario(user):
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
    name = bpy.context.view_layer.objects.active.name
    jobs = user.module("face_dynamics_addon.ui.base.job_progress").jobs
    actions = user.module("face_dynamics_addon.scene.animation.actions")
    staleness = user.module("face_dynamics_addon.simulation.staleness")
    user.module("face_dynamics_addon.ui.simulation.simulate")._PATIENCE = 0  # So that no bake is quick enough.

    def face():
        return bpy.context.scene.objects[name]

    def talk(frames):
        """The jaw opens and closes over and over, and the lips cling."""
        keys = face().data.shape_keys
        for frame, value in {1: 0, 8: 0.6, 15: 0}.items():
            keys.key_blocks["jawOpen"].value = value
            keys.key_blocks["jawOpen"].keyframe_insert("value", frame=frame)
        actions.value_curves(actions.playing(keys))["jawOpen"].modifiers.new("CYCLES")
        face().face_dynamics.lip_stickiness = 1
        last_until(frames)

    def last_until(frame):
        bpy.context.scene.frame_end = frame
        with user.in_viewport():
            bpy.ops.ed.undo_push(message="Frame range")

    def contents():
        curves = {each.name: actions.named_fingerprint(actions.first_bag(each)) for each in bpy.data.actions}
        keys = face().data.shape_keys
        return curves, keys.key_blocks.keys(), keys.animation_data.action.name, len(bpy.data.meshes)

    def press():
        with user.in_viewport():
            assert bpy.ops.face_dynamics.simulate("INVOKE_DEFAULT", True) == {"RUNNING_MODAL"}

    def until_frame(frame):
        while not jobs[0].progress[0].startswith("Touching") or jobs[0].progress[1] < frame:
            yield

    def idle():
        return not jobs and threading.active_count() == 1

    talk(10)
    yield from user.look_at((0, 0, 0.15), 0.6)
    yield from user.open_sidebar()
    yield from user.move((600, 500))
    before = contents()

    # An undo meanwhile replaces the face in memory. The bake is then one step.
    last_until(10)
    press()
    with user.in_viewport():
        bpy.ops.ed.undo()
    while jobs:
        yield
    assert "Touch 01" in contents()[1]
    assert not staleness.is_stale(face(), bpy.context.scene)
    yield from user.press("Z", ctrl=True)
    assert contents() == before
    yield from user.press("Z", ctrl=True, shift=True)
    baked = contents()
    assert baked != before

    last_until(4000)
    yield from user.click_button("simulate")
    yield from user.move((600, 500))
    yield from until_frame(1)
    yield from user.screenshot("early")
    yield from until_frame(jobs[0].progress[1] + 10)
    yield from user.wait(20)
    yield from user.screenshot("later")
    assert not bpy.ops.face_dynamics.simulate.poll()
    yield from user.press("ESC")
    assert idle()
    assert contents() == baked
    yield from user.screenshot("cancelled")

    press()
    bpy.ops.wm.read_homefile(use_empty=True)
    yield from user.wait()
    assert idle()

    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
    talk(4000)
    press()
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.face_dynamics")
    assert idle()
    yield from user.wait(10)
