"""Every panel draws, in each state that it has."""

import bpy


def unfold_all(user):
    """Blender cannot open a panel from a script, but shows one that has no header."""
    for cls in user.sidebar_classes():
        if "DEFAULT_CLOSED" in getattr(cls, "bl_options", ()):
            bpy.utils.unregister_class(cls)
            cls.bl_options = {"HIDE_HEADER"}
            bpy.utils.register_class(cls)
    yield from user.wait()


def scenario(user):
    yield from user.open_sidebar()
    yield from user.screenshot("empty")
    with user.in_viewport():
        bpy.ops.mesh.primitive_cube_add(location=(3, 0, 0))
    yield from user.screenshot("no_keys")
    yield from user.click_button("add_sample_head")
    face = bpy.context.view_layer.objects.active
    assert "jawOpen" in face.data.shape_keys.key_blocks
    yield from user.screenshot("no_muscles")

    with user.in_viewport():
        face.modifiers.new("Mirror", "MIRROR").use_bisect_axis[0] = True
    user.area.tag_redraw()
    yield from user.screenshot("half")
    yield from user.click_button("make_whole")
    assert "Mirror" not in face.modifiers

    corner = user.mouth_corner(face)
    with user.in_viewport():
        bpy.ops.face_dynamics.add_muscle(name="Smile", location=corner, pull=(0.005, 0.003, 0.006), radius=0.02)
        face.face_dynamics.key_roles.add().name = "jawOpen"
        face.face_dynamics.rig_keys_only = True
        bpy.context.scene.frame_end = 48
    yield from unfold_all(user)
    with user.in_viewport():
        bpy.ops.face_dynamics.simulate()
    assert 0 < face["face_dynamics_kept_share"]["Smile"] <= 1
    user.area.tag_redraw()
    yield from user.screenshot("unfolded")
    yield from user.scroll_sidebar("PAGE_DOWN")
    yield from user.screenshot("scrolled")

    with user.in_viewport():
        bpy.ops.object.mode_set(mode="EDIT")
    yield from user.screenshot("edit_mode")
