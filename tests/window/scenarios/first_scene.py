"""docs/first-scene.md, step by step, from Blender's own cube. The screenshots are that page's pictures."""

from pathlib import Path

import bpy
from mathutils import Vector

SAMPLES = Path(__file__).parents[3] / "samples"


def face():
    return bpy.context.view_layer.objects.active


def values(name, frames):
    """What a slider shows on each frame."""
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        yield face().data.shape_keys.key_blocks[name].value


def says_out_of_date(user):
    """Whether the sidebar says so of the bake."""
    is_stale = user.module("face_dynamics_addon.simulation.staleness").is_stale
    return user.module("face_dynamics_addon.ui.base.panels").is_out_of_date(is_stale, bpy.context, face())


def scenario(user):
    bakes = user.module("face_dynamics_addon.bakes.bake_record")
    with user.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
    yield from user.open_sidebar()
    yield from user.click_button("add_sample_head")
    yield from user.screenshot("head")

    corner = user.mouth_corner(face())
    middle = user.pixel(face().matrix_world.translation).x
    assert abs(middle - (user.region().x + user.region("UI").x) / 2) < 40, "the head is not beside the sidebar"
    yield from user.click_button("paint_force")
    yield from user.drag(user.pixel(corner), user.pixel(corner + Vector((0.006, 0, 0.008))))
    yield from user.screenshot("paint")
    yield from user.press("ESC")

    yield from user.simulate()
    (muscle,) = face().data.face_dynamics_muscles
    contraction = list(values(muscle.key, range(1, 49)))
    assert max(contraction) > 1.1, contraction
    bpy.context.scene.frame_set(contraction.index(max(contraction)) + 1)
    yield from user.screenshot("simulate")

    yield from user.move((230, 640))
    with user.in_viewport():
        bpy.ops.face_dynamics.import_take("INVOKE_DEFAULT", True, directory=str(SAMPLES), files=[{"name": "take.csv"}])
    yield from user.wait()
    yield from user.press("RET")
    assert not bakes.is_baked(face()) and max(values("jawOpen", range(1, 145, 4))) > 0.2
    bpy.context.scene.frame_set(115)
    yield from user.screenshot("take")
    yield from user.settle()
    assert says_out_of_date(user)
    yield from user.simulate()
    assert bakes.is_baked(face()) and not says_out_of_date(user)

    yield from user.scroll_sidebar("PAGE_DOWN")
    yield from user.click_button("analyze")
    bpy.context.scene.frame_set(104)
    yield from user.scroll_sidebar("PAGE_DOWN")
    yield from user.screenshot("analyze")
    with user.in_viewport():
        bpy.ops.face_dynamics.export_clip(filepath=str(user.folder / "first.glb"))
    assert (user.folder / "first.glb").stat().st_size > 100_000
