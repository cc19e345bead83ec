"""The sidebar says what is out of date, and the muscle list follows a key that is renamed in Blender."""

import bpy


def scenario(user):
    yield from user.open_sidebar()
    yield from user.click_button("add_sample_head")
    face, ops = bpy.context.view_layer.objects.active, bpy.ops.face_dynamics
    (user.folder / "take.csv").write_text("time,jawOpen\n0,0\n0.5,1\n1,0\n")
    smile = face.data.shape_keys.key_blocks["mouthSmileLeft"]
    smile.keyframe_insert("value", frame=1)
    own = face.data.shape_keys.animation_data.action
    with user.in_viewport():
        bpy.context.scene.frame_end = 24
        ops.add_muscle(name="Smile", location=user.mouth_corner(face), pull=(0.005, 0.003, 0.006))
        ops.import_take(filepath=str(user.folder / "take.csv"))
        ops.simulate()
        ops.analyze()
    yield from user.scroll_sidebar("PAGE_DOWN")
    yield from user.settle()
    yield from user.screenshot("current")

    actions = user.module("face_dynamics_addon.scene.animation.actions")
    actions.curves(actions.first_bag(own))[0].keyframe_points.insert(12, 1)
    face.update_tag()
    yield from user.settle()
    yield from user.screenshot("stale")

    face.data.shape_keys.key_blocks["Smile"].name = "Grin"
    yield from user.settle()
    assert face.data.face_dynamics_muscles.keys() == ["Grin"]
