"""Clicking the landmarks of a bare head: Esc, a miss, undoing a click, the mirror, and one undo step for it all."""

import bpy
import numpy as np
from mathutils import Vector


def face():
    """Looked up afresh, because undo replaces every object."""
    return bpy.context.view_layer.objects.active


def scenario(user):
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
    for obj in bpy.data.objects:
        if obj.type == "MESH":
            obj.shape_key_clear()
    with user.in_viewport():
        bpy.ops.ed.undo_push(message="Bare")
        marks = user.module("face_dynamics_addon.facial_muscles").Figure(face()).find_landmarks()
    running = user.module("face_dynamics_addon.ui.base.landmarks")._running
    assert not face().data.shape_keys
    yield from user.open_sidebar()
    yield from user.look_at(Vector(marks[0]), distance=0.42)

    yield from user.click_button("add_facial_muscles")
    yield from user.move(user.pixel(marks[0]))
    yield from user.press("A")
    assert np.allclose(running[0].landmarks, marks, atol=1e-4)
    yield from user.press("ESC")
    assert not running and not face().data.shape_keys

    yield from user.click_button("add_facial_muscles")
    picker = running[0]
    yield from user.click(user.pixel(marks[0] + (-0.14, 0, 0)))
    assert picker.wanted == 0 and "missed" in picker.remark
    yield from user.click(user.pixel(marks[4]))
    yield from user.press("Z", ctrl=True)
    yield from user.press("RET")
    assert picker.wanted == 0 and running
    for mark in marks[:4]:
        yield from user.click(user.pixel(mark))
    yield from user.screenshot("picking")
    yield from user.press("X")
    yield from user.click(user.pixel(marks[4]))
    assert picker.wanted == 7
    yield from user.click(user.pixel(marks[7] + (0, 0, 0.008)))
    yield from user.click(user.pixel(marks[7]))
    assert np.abs(picker.landmarks - marks).max() < 0.004, picker.landmarks - marks
    yield from user.press("RET")
    assert not running and "Zygomaticus Major L" in face().data.shape_keys.key_blocks

    for name in ("Zygomaticus Major L", "Zygomaticus Major R", "Eye Blink L"):
        face().data.shape_keys.key_blocks[name].value = 1
    face().data.shape_keys.key_blocks["Jaw Open"].value = 0.4
    yield from user.screenshot("added")
    yield from user.press("Z", ctrl=True)
    assert not any(obj.data.shape_keys for obj in bpy.data.objects if obj.type == "MESH")
