"""The README's picture: two muscles made, and a smile in the middle of its stroke."""

import bpy
from mathutils import Vector


def scenario(user):
    yield from user.open_sidebar()
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        face = bpy.context.view_layer.objects.active
        corner = user.mouth_corner(face)
        for name, offset, pull in (
            ("Brow Raise", (0, 0, 0.09), (0, 0, 0.006)),
            ("Cheek Puff", (0.02, 0.015, 0), (0.008, -0.005, 0)),
        ):
            bpy.ops.face_dynamics.add_muscle(name=name, location=corner + Vector(offset), pull=pull, mirror=True)
        bpy.ops.face_dynamics.new_muscle()
        bpy.ops.face_dynamics.rename_muscle(name="Smile")
    face.data.shape_keys.key_blocks["Brow Raise"].value = 0.4

    overlay = user.area.spaces.active.overlay
    overlay.show_bones = overlay.show_cursor = overlay.show_outline_selected = overlay.show_object_origins = False
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_relationship_lines = False
    user.area.spaces.active.lens = 100
    user.module("face_dynamics_addon.properties.muscles").brush_settings(bpy.context).radius = 85
    yield from user.look_at(Vector((0.04, corner.y, corner.z + 0.04)), distance=0.58, turn=0.2)
    yield from user.click_button("paint_force")
    start = corner + Vector((0.002, 0, 0.002))
    yield from user.drag(user.pixel(start), user.pixel(start + Vector((0.006, 0, 0.007))), release=False)
    bpy.context.preferences.system.viewport_aa = "8"
    user.area.tag_redraw()
    yield from user.wait(10)
    yield from user.screenshot("mid_stroke")

    yield from user.send("LEFTMOUSE", "RELEASE")
    yield from user.press("ESC")
    yield from user.screenshot("brush_put_down")
