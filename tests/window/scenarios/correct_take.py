"""An animator corrects a blink: the button, a drag on the slider and I. Then the bin, and undo."""

import bpy
import numpy as np

BLINK = "eyeBlinkLeft"


def evaluated(objects):
    graph = bpy.context.evaluated_depsgraph_get()
    return np.array([vertex.co for obj in objects for vertex in obj.evaluated_get(graph).data.vertices])


def find_slider(user, path_end):
    """Move the mouse to the Properties editor's field whose data path ends so."""
    area = next(area for area in user.window.screen.areas if area.type == "PROPERTIES")
    region = next(region for region in area.regions if region.type == "WINDOW")
    for y in range(region.y + region.height - 10, region.y, -9):
        yield from user.hover((region.x + 0.6 * region.width, y))
        with bpy.context.temp_override(window=user.window, area=area, region=region):
            if bpy.ops.ui.copy_data_path_button.poll():
                bpy.ops.ui.copy_data_path_button()
                if bpy.context.window_manager.clipboard.endswith(path_end):
                    yield from user.hover((user.mouse[0], y - 5))
                    return
    raise AssertionError(f"No field for {path_end}")


def correct_blink(user, face_name):
    def meshes():
        return [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.data.shape_keys]

    def at(frame):
        bpy.context.scene.frame_set(frame)
        return evaluated(meshes())

    face = bpy.data.objects[face_name]
    rows = "".join(f"{row / 24},{0.2 + 0.1 * (row % 2)},{row / 60}\n" for row in range(24))
    (user.folder / "take.csv").write_text(f"time,{BLINK},jawOpen\n{rows}")
    face.active_shape_key_index = face.data.shape_keys.key_blocks.find(BLINK)
    with user.in_viewport():
        bpy.ops.face_dynamics.import_take("EXEC_DEFAULT", True, filepath=str(user.folder / "take.csv"))
    plain = {frame: at(frame) for frame in (5, 10, 15)}
    at(10)
    for obj in meshes():
        if block := obj.data.shape_keys.key_blocks.get(BLINK):
            block.value = 1
    shut = evaluated(meshes())
    assert np.abs(shut - plain[10]).max() > 1e-3

    yield from user.click_button("correct_take")
    area = next(area for area in user.window.screen.areas if area.type == "PROPERTIES")
    area.spaces.active.context = "DATA"
    yield from user.wait()
    yield from find_slider(user, f'["{BLINK}"].value')
    x, y = user.mouse
    for frame in (7, 13, 10):
        bpy.context.scene.frame_set(frame)
        yield from user.hover((x, y + 1))
        if frame == 10:
            yield from user.drag((x - 20, y), (x + 110, y), steps=12)
            assert np.abs(evaluated(meshes()) - shut).max() < 1e-6
            yield from user.hover((x, y))
        yield from user.press("I")
    yield from user.screenshot("corrected")
    for frame, expected in (plain | {10: shut}).items():
        assert np.abs(at(frame) - expected).max() < 1e-6, frame

    yield from user.click_button("remove_corrections")
    assert np.abs(at(10) - plain[10]).max() < 1e-6
    yield from user.press("Z", ctrl=True)
    assert np.abs(at(10) - shut).max() < 1e-6


def scenario(user):
    yield from user.open_sidebar()
    yield from user.click_button("add_sample_head")
    for obj in bpy.data.objects:  # As on a rig from a glTF file, no driver makes the lashes follow.
        if obj.type == "MESH":
            obj.data.shape_keys.animation_data_clear()
    yield from correct_blink(user, "Face")
