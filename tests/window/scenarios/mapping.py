"""Auto Map fills the mapping list, which draws each kind of link, and Set Pose stores a pose."""

import bpy


def scenario(user):
    yield from user.open_sidebar()
    yield from user.click_button("add_sample_head")
    face = bpy.context.view_layer.objects.active
    with user.in_viewport():
        corner = user.mouth_corner(face)
        bpy.ops.face_dynamics.add_muscle(name="Smirk", location=corner, pull=(0.005, 0.003, 0.006), radius=0.02)
    yield from user.screenshot("muscle")
    panel = user.module("face_dynamics_addon.ui.mapping.mapping_panel").MappingPanel
    bpy.utils.unregister_class(panel)
    panel.bl_options = {"HIDE_HEADER"}  # A script cannot unfold a panel, but one with no header is open.
    bpy.utils.register_class(panel)
    yield from user.screenshot("unmapped")
    yield from user.click_button("auto_map")
    settings = face.face_dynamics_mapping
    assert len(settings.links) == 52
    settings.muscle_channel = "mouthDimpleLeft"
    settings.links[1].weight = 0.5
    settings.links[0].kind = "PROPERTY"
    user.area.tag_redraw()
    yield from user.screenshot("mapped")

    settings.links[0].kind, settings.active_link = "POSE", 0
    settings.preview = 1
    face.data.shape_keys.key_blocks["cheekPuff"].value = 0.8
    yield from user.screenshot("previewed")
    yield from user.click_button("set_pose")
    assert "cheekPuff" in settings.links[0].pose
    assert face.data.shape_keys.key_blocks["cheekPuff"].value == settings.preview == 0
    yield from user.screenshot("posed")
