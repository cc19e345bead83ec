"""Analyze, watch the bars, hide the heat map, make the activations the source, and undo it all."""

from pathlib import Path

import bpy


def scenario(user):
    yield from user.open_sidebar()
    yield from user.click_button("add_sample_head")
    scene, face = bpy.context.scene, bpy.context.view_layer.objects.active
    take = Path(user.module("cli").__file__).parent / "samples" / "take.csv"
    scene.frame_end = 10
    with user.in_viewport():
        bpy.ops.face_dynamics.import_take(filepath=str(take))
        bpy.ops.ed.undo_push(message="Import")
    yield from user.look_at(user.mouth_corner(face), 0.6)
    panel = user.module("face_dynamics_addon.ui.analyzing.analysis_panel")
    for cls in reversed(user.sidebar_classes()):  # so that ours is in view
        if issubclass(cls, bpy.types.Panel) and cls is not panel.AnalysisPanel:
            bpy.utils.unregister_class(cls)
    objects = len(bpy.data.objects)
    yield from user.click_button("analyze")
    assert scene.timeline_markers
    scene.frame_set(104)
    yield from user.screenshot("heat")

    drawn, draw = set(), panel._draw_bars
    panel._draw_bars = lambda *given: (drawn.add(bpy.context.scene.frame_current), draw(*given))
    yield from user.move((400, 500))
    with user.in_viewport():
        bpy.ops.screen.animation_play()
    while scene.frame_current < 110:
        yield
    with user.in_viewport():
        bpy.ops.screen.animation_cancel()
    assert len(drawn) >= 4, drawn

    yield from user.click_button("toggle_heat_map")
    yield from user.screenshot("hidden")
    yield from user.click_button("use_as_source")
    yield from user.wait()
    assert len(face.face_dynamics_takes.takes) == 2
    yield from user.move((400, 500))
    for _ in range(3):
        yield from user.press("Z", ctrl=True)
    assert len(bpy.data.objects) == objects
    assert not bpy.context.scene.timeline_markers
    assert len(bpy.context.view_layer.objects.active.face_dynamics_takes.takes) == 1
