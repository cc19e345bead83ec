"""The softness map on a posed head, and its brush with undo. The screenshot "painted" is the manual's picture."""

import bpy
import numpy as np
from mathutils import Vector


def face():
    return bpy.context.view_layer.objects.active


def open_panels(user):
    """Unfold Tissue and its Softness and Mass. Blender has no call for that, so they are registered again."""
    panels = user.module("face_dynamics_addon.ui.simulation.tissue_panel")
    classes = user.module("face_dynamics_addon.ui.enabling").classes_of(panels)
    for panel in reversed(classes):
        bpy.utils.unregister_class(panel)
    panels.TissuePanel.bl_options, panels.FleshPanel.bl_options = set(), set()
    for panel in classes:
        bpy.utils.register_class(panel)


def scenario(user):
    brush = bpy.context.window_manager.face_dynamics_brush
    stored = user.module("face_dynamics_addon.face.painted_softness")

    def offsets():
        return stored.read_painted_softness(face())

    open_panels(user)
    yield from user.open_sidebar()
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        bpy.ops.ed.undo_push(message="Add")
    overlay = user.area.spaces.active.overlay
    overlay.show_bones = overlay.show_cursor = overlay.show_outline_selected = overlay.show_object_origins = False
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_relationship_lines = False
    user.area.spaces.active.lens = 100
    corner = user.mouth_corner(face())
    yield from user.look_at(Vector((0.02, corner.y, corner.z + 0.04)), distance=0.75, turn=0.2)
    yield from user.screenshot("plain")

    brush.show_softness = True
    user.area.tag_redraw()
    yield from user.screenshot("automatic")
    face().parent.pose.bones["head"].location.x = 0.05
    yield from user.screenshot("moved")
    face().parent.pose.bones["head"].location.x = 0
    mask = face().modifiers.new("Mask", "MASK")
    yield from user.screenshot("masked")
    face().modifiers.remove(mask)
    brush.show_softness = False

    yield from user.scroll_sidebar("PAGE_DOWN")
    yield from user.click_button("paint_softness")
    assert brush.is_painting
    assert not face().data.face_dynamics_muscles
    forehead = user.pixel(Vector((0.012, corner.y, corner.z + 0.11)))
    sweep = forehead, forehead + Vector((50, 0))
    yield from user.drag(*sweep, steps=3)
    loosened = offsets()
    assert loosened.max() > 0.1 and loosened.min() > -1e-6

    yield from user.drag(*sweep, steps=2, release=False)
    yield from user.press("ESC")
    yield from user.send("LEFTMOUSE", "RELEASE")
    assert brush.is_painting
    assert np.array_equal(offsets(), loosened), "Esc drops the stroke"

    cheek = user.pixel(corner + Vector((0.018, 0.012, 0.012)))
    yield from user.drag(cheek, cheek + Vector((0, 50)), steps=3, ctrl=True)
    assert offsets().min() < -0.1, "Ctrl firms"
    yield from user.press("Z", ctrl=True)
    assert np.array_equal(offsets(), loosened), "Ctrl Z undoes one stroke"
    yield from user.drag(*sweep, steps=3)
    assert offsets().min() > -1e-6, "the next stroke does not bring back the undone one"
    yield from user.screenshot("painted")

    yield from user.press("ESC")
    user.module("face_dynamics_addon.face.cache").clear_answers()  # A timer does this once the scene has settled.
    brush.show_softness = True
    user.area.tag_redraw()
    yield from user.screenshot("kept")
    brush.show_softness = False
    with user.in_viewport():
        bpy.ops.face_dynamics.paint_softness("INVOKE_DEFAULT")

    before = offsets()
    brush.softness_mode = "ERASE"
    yield from user.drag(*sweep, steps=3)
    assert offsets().sum() < 0.7 * before.sum()
    yield from user.press("ESC")
    assert not brush.is_painting
    yield from user.screenshot("put_down")

    before = offsets()
    yield from user.click_button("reset_softness")
    assert offsets() is None
    yield from user.move(forehead)
    yield from user.press("Z", ctrl=True)
    assert np.array_equal(offsets(), before)
