"""Every brush, its keys and its undo, on a posed and subdivided head."""

import bpy
import numpy as np
from mathutils import Vector


def face():
    return bpy.context.view_layer.objects.active


def muscle():
    return face().data.shape_keys.key_blocks["Muscle"]


def coordinates(points):
    values = np.empty((len(points), 3), np.float32)
    points.foreach_get("co", values.ravel())
    return values


def shape():
    return coordinates(muscle().points) - coordinates(muscle().relative_key.points)


def seen(vertex):
    evaluated = face().evaluated_get(bpy.context.evaluated_depsgraph_get())
    return evaluated.matrix_world @ evaluated.data.vertices[vertex].co


def moved_most_by(name):
    keys = face().data.shape_keys.key_blocks
    return int(np.linalg.norm(coordinates(keys[name].points) - coordinates(keys[0].points), axis=1).argmax())


def scenario(user):
    brush = bpy.context.window_manager.face_dynamics_brush
    yield from user.open_sidebar()
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        face().modifiers.new("Smooth", "SUBSURF").levels = 1
        face().parent.rotation_euler = (0, 0.15, -0.15)
        bpy.context.scene.frame_end = 24
        bpy.ops.ed.undo_push(message="Pose")
    cheek, brow = moved_most_by("cheekSquintLeft"), moved_most_by("browInnerUp")
    yield from user.look_at(seen(cheek), 0.5)
    yield from user.screenshot("before")
    yield from user.click_button("paint_force")
    assert brush.is_painting

    start = user.pixel(seen(cheek))
    end = start + Vector((12, 20))
    yield from user.drag(start, end)
    assert (user.pixel(seen(cheek)) - end).length < 3, "the skin follows the mouse"
    assert muscle().value == 1
    pulled = shape()
    assert abs(pulled[:, 0].max() + pulled[:, 0].min()) < 1e-4, "X mirror is on"
    yield from user.screenshot("pulled")

    yield from user.drag(end, end + Vector((20, 0)), steps=2, release=False)
    yield from user.press("ESC")
    yield from user.send("LEFTMOUSE", "RELEASE")
    assert brush.is_painting
    assert np.allclose(shape(), pulled, atol=1e-6), "Esc drops the stroke"

    forehead = user.pixel(seen(brow)) + Vector((0, 15))
    sweep = forehead, forehead + Vector((40, 0))
    for mode, ctrl, outwards in (("PUSH", False, 1), ("PUSH", True, -1), ("PINCH", False, 0)):
        brush.mode = mode
        yield from user.drag(*sweep, steps=3, ctrl=ctrl)
        change = shape() - pulled
        assert abs(change).max() > 2e-4, mode
        assert not outwards or outwards * change[brow, 1] < 0, "the face looks along -Y"
        yield from user.press("Z", ctrl=True)
        assert np.allclose(shape(), pulled, atol=1e-6), "Ctrl Z undoes one stroke"

    for mode, shift, kept in (("PULL", True, (0.5, 0.99)), ("ERASE", False, (0, 0.5))):
        brush.mode = mode
        yield from user.drag(end - Vector((30, 0)), end + Vector((30, 0)), steps=3, shift=shift)
        assert kept[0] < abs(shape()).max() / abs(pulled).max() < kept[1], mode

    radius = brush.radius
    yield from user.press("RIGHT_BRACKET")
    yield from user.press("LEFT_BRACKET", shift=True)
    yield from user.press("X")
    assert (brush.radius > radius, brush.strength < 1, brush.mirror) == (True, True, False)
    for name, shift in (("radius", False), ("strength", True)):
        before = getattr(brush, name)
        yield from user.press("F", shift=shift)
        yield from user.move(Vector(user.mouse) - Vector((20, 0)))
        yield from user.press("LEFTMOUSE")
        assert getattr(brush, name) < before, name

    distance = user.region().data.view_distance
    yield from user.press("WHEELUPMOUSE")
    assert user.region().data.view_distance < distance, "navigation still works"

    yield from user.press("ESC")
    assert not brush.is_painting
    assert muscle().value == 0
    for _ in range(2):
        yield from user.press("Z", ctrl=True)
    assert np.allclose(shape(), pulled, atol=1e-6), "strokes undo one by one after the brush is put down"
    assert muscle().value == 0, "no undo step holds the preview"

    bakes = user.module("face_dynamics_addon.bakes.bake_record")
    yield from user.click_button("paint_force")
    yield from user.move(end)
    yield from user.simulate()
    yield from user.move(end)
    assert bakes.is_baked(face())
    assert not brush.is_painting, "Simulate puts the brush down"
    with user.in_viewport():
        bpy.ops.face_dynamics.paint_force("INVOKE_DEFAULT")
    assert brush.is_painting
    assert not bakes.is_baked(face()), "the brush paints on the source"
