"""An example is added in one undo step, and is ready for Simulate."""

import bpy


def scenario(user):
    yield from user.open_sidebar()
    scene, before = bpy.context.scene, set(bpy.data.objects.keys())
    scene.frame_end = 20
    with user.in_viewport():
        bpy.ops.ed.undo_push(message="Start")
        bpy.ops.face_dynamics.add_example("INVOKE_DEFAULT", True, example="WIND")
        assert bpy.data.objects["Wind"].field.type == "WIND"
        bpy.ops.ed.undo()
    assert set(bpy.data.objects.keys()) == before
    with user.in_viewport():
        bpy.ops.face_dynamics.add_example("INVOKE_DEFAULT", True, example="POKE")
    yield from user.screenshot("added")
    yield from user.simulate()
    assert "Touch 01" in bpy.context.view_layer.objects.active.data.shape_keys.key_blocks
    bpy.context.scene.frame_set(13)
    with user.in_viewport():
        bpy.ops.wm.call_menu(name="VIEW3D_MT_mesh_add")
    yield from user.screenshot("poked")
