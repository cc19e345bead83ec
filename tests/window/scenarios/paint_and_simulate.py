"""An animator's first minute: add the head, paint a smile, undo a stray stroke, and press Simulate."""

import bpy
import numpy as np
from mathutils import Vector


def face():
    """Looked up afresh, because undo replaces every object."""
    return bpy.context.view_layer.objects.active


def skin():
    """The face's vertices in the world, as the viewport shows them."""
    shown = face().evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([shown.matrix_world @ vertex.co for vertex in shown.data.vertices])


def scenario(user):
    yield from user.open_sidebar()
    yield from user.click_button("add_sample_head")
    corner = user.mouth_corner(face())
    yield from user.look_at(Vector((0, corner.y, corner.z + 0.035)), distance=0.42)
    rest = skin()
    left, right = (np.linalg.norm(rest - (x, corner.y, corner.z), axis=1).argmin() for x in (corner.x, -corner.x))

    yield from user.click_button("paint_force")
    yield from user.drag(user.pixel(corner), user.pixel(corner + Vector((0.007, 0, 0.009))))
    smile = skin() - rest
    assert smile[left, 0] > 0.002 and smile[left, 2] > 0.003, f"the corner moved by {smile[left]}"
    assert np.allclose(smile[right] * (-1, 1, 1), smile[left], atol=5e-4), "the stroke is not mirrored"
    assert np.abs(smile[rest[:, 2] > corner.z + 0.1]).max() < 5e-4, "the forehead moved"

    brow = corner + Vector((0, 0, 0.095))
    yield from user.drag(user.pixel(brow), user.pixel(brow + Vector((0, 0, 0.01))))
    assert np.abs(skin() - rest - smile).max() > 0.003, "the second stroke did nothing"
    yield from user.press("Z", ctrl=True)
    assert np.allclose(skin() - rest, smile, atol=1e-6), "undo did not take back exactly one stroke"
    yield from user.press("ESC")

    yield from user.simulate()
    assert user.module("face_dynamics_addon.bakes.bake_record").is_baked(face())
    lift = []
    for frame in range(1, 73):
        bpy.context.scene.frame_set(frame)
        lift.append((skin()[left, 2] - rest[left, 2]) / smile[left, 2])
    assert abs(lift[0]) < 0.01 and max(lift) > 1.1 and abs(lift[-1]) < 0.02, f"no contraction with weight: {lift}"
    bpy.context.scene.frame_set(int(np.argmax(lift)) + 1)
    yield from user.screenshot("baked")

    yield from user.click_button("edit_source")
    assert not user.module("face_dynamics_addon.bakes.bake_record").is_baked(face())
    yield from user.click_button("clear_bake")
    assert not user.module("face_dynamics_addon.bakes.bake_record").has_bake(face())
