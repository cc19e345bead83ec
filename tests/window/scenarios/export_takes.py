"""Export every take from Pose Mode. The window is lent to a scene of stand-ins, and has to come back."""

import bpy


def scenario(user):
    take = user.folder / "take.csv"
    take.write_text("time,jawOpen\n" + "".join(f"{row / 24},{row / 10}\n" for row in range(10)))
    layer = bpy.context.window.view_layer = bpy.context.scene.view_layers.new("Second")
    scene = bpy.context.scene
    scene.frame_end = 12
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        for _ in range(2):
            bpy.ops.face_dynamics.import_take(filepath=str(take))
        bpy.ops.face_dynamics.simulate()
        layer.objects.active = rig = layer.objects.active.parent
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.face_dynamics.export_clip("INVOKE_DEFAULT", filepath=str(user.folder / "all.glb"), all_takes=True)
    yield from user.wait(10)
    yield from user.screenshot("options")
    window = bpy.context.window_manager.windows[-1]
    with bpy.context.temp_override(window=window, area=window.screen.areas[0]):
        bpy.ops.file.execute()
    yield from user.wait(10)
    assert b'"name":"take 2"' in (user.folder / "all.glb").read_bytes()
    (window,) = bpy.context.window_manager.windows
    assert (window.scene, window.view_layer, layer.objects.active, rig.mode) == (scene, layer, rig, "POSE")
    assert list(bpy.data.scenes) == [scene]
