"""Turn Live Flesh on, play, turn the head by hand, undo, export, and turn it off."""

import bpy
import numpy as np

ops = bpy.ops.face_dynamics


def face():
    return bpy.data.objects["Face"]


def offset():
    """How far the preview moves the skin, at most."""
    points = np.array([vertex.co for vertex in bpy.data.objects["Live Flesh"].data.vertices])
    return np.linalg.norm(points, axis=1).max()


def shows():
    return "Live Flesh" in face().modifiers


def until(condition):
    while not condition():
        yield


def scenario(user):
    scene, on = bpy.context.scene, user.module("face_dynamics_addon.live.state").live_flesh
    with user.in_viewport():
        ops.add_sample_head("EXEC_DEFAULT", True)
        scene.frame_end, head = 24, face().parent.pose.bones["head"]
        for frame, turn in {1: 0, 6: 0.3, 12: -0.3, 18: 0}.items():
            head.rotation_quaternion = (1, 0, turn, 0)
            head.keyframe_insert("rotation_quaternion", frame=frame)
        bpy.ops.ed.undo_push(message="Keys")
    own = face().modifiers.keys(), bpy.data.objects.keys()
    yield from user.open_sidebar()
    yield from user.click_button("toggle_live_flesh")
    (flesh,) = on.values()
    yield from user.move(user.pixel((0, 0, 0)))
    yield from user.press("SPACE")
    yield from until(lambda: flesh.preview.shot and flesh.preview.shot.departures.done() and offset() > 0.003)
    yield from user.screenshot("playing")
    yield from user.press("ESC")

    for name in ("One", "Two"):  # Undo steps that hold the preview.
        with user.in_viewport():
            face().parent.location.x += 0.01
            bpy.ops.ed.undo_push(message=name)
        yield from user.wait()
    for shift in (False, False, True):
        yield from user.press("Z", ctrl=True, shift=shift)
        yield from until(shows)
    assert face().modifiers.keys() == ["Live Flesh", *own[0]] and abs(face().parent.location.x - 0.01) < 1e-6

    scene = bpy.context.scene
    scene.frame_current, scene.tool_settings.use_keyframe_insert_auto = 40, True
    yield from until(lambda: offset() < 1e-4)
    face().parent.rotation_euler.x = 1.2  # Gravity pulls at it.
    yield from until(lambda: offset() > 5e-4)
    assert len(bpy.data.actions) == 1

    with user.in_viewport():
        bpy.ops.wm.obj_export("INVOKE_DEFAULT")
    yield from until(lambda: not shows())
    browser = bpy.context.window_manager.windows[-1]
    with bpy.context.temp_override(window=browser, area=browser.screen.areas[0]):
        bpy.ops.file.cancel()
    yield from until(shows)

    with user.in_viewport():
        bpy.ops.collection.exporter_add(name="IO_FH_obj")
    properties = next(area for area in user.window.screen.areas if area.type == "PROPERTIES").spaces.active
    properties.context = "COLLECTION"
    yield from until(lambda: not shows())
    yield from user.screenshot("waiting")
    properties.context = "OBJECT"
    yield from until(shows)
    yield from user.move(user.pixel((0, 0, 0)))
    yield from user.press("F3")  # Menu Search offers Export All Collections.
    yield from until(lambda: not shows())
    yield from user.press("ESC")

    with user.in_viewport():
        ops.toggle_live_flesh()
    yield from user.move(user.pixel((0, 0, 0)))
    yield from user.press("Z", ctrl=True, shift=True)
    assert (face().modifiers.keys(), bpy.data.objects.keys()) == own and not bpy.data.node_groups
