"""Drop takes on the viewport, answer the question of a rate, switch between them, undo, and use the file browser."""

from math import sin

import bpy


def write_take(path, timed):
    names = "jawOpen,mouthSmileLeft,mouthSmileRight,browInnerUp,cheekPuff"
    rows = [f"{0.2 + 0.1 * sin(row / 9):.3f},0.8,0.8,0.6,0" for row in range(120)]
    if timed:
        names, rows = f"time,{names}", [f"{index / 30:.4f},{row}" for index, row in enumerate(rows)]
    path.write_text("\n".join([names, *rows, ""]))
    return path


def scenario(user):
    with user.in_viewport():
        bpy.ops.face_dynamics.add_sample_head()
        bpy.ops.ed.undo_push(message="Head")
    name = bpy.context.view_layer.objects.active.name
    corner = user.mouth_corner(bpy.data.objects[name])
    yield from user.look_at((-0.03, corner.y, corner.z + 0.03), 0.55)
    yield from user.open_sidebar()

    def titles():
        return [take.title for take in bpy.data.objects[name].face_dynamics_takes.takes]

    def smile():
        return round(bpy.data.objects[name].data.shape_keys.key_blocks["mouthSmileLeft"].value, 3)

    def drop(path):
        """Call the operator as a file handler does."""
        yield from user.move((230, 640))
        with user.in_viewport():
            files = [{"name": path.name}]
            bpy.ops.face_dynamics.import_take("INVOKE_DEFAULT", True, directory=str(path.parent), files=files)
        yield from user.wait()

    greeting = write_take(user.folder / "greeting.csv", timed=True)
    yield from drop(greeting)
    yield from user.press("RET")
    assert (titles(), smile()) == (["greeting"], 0.8)

    yield from drop(write_take(user.folder / "laugh.csv", timed=False))
    yield from user.press("RET")
    assert titles() == ["greeting"]
    yield from user.screenshot("rate")
    yield from user.press("RET")
    assert titles() == ["greeting", "laugh"]

    doubtful = user.folder / "doubtful.csv"
    doubtful.write_text("mouthSmileLeft,HeadYaw,HeadPitch,HeadRoll\n8,0,0,0\n8,3,0,0\n")
    yield from drop(doubtful)
    for _ in ("options", "weight scale", "angle unit", "rate"):
        assert titles() == ["greeting", "laugh"]
        yield from user.press("RET")
    assert (titles(), smile()) == (["greeting", "laugh", "doubtful"], 0.08)
    yield from user.press("Z", ctrl=True)

    yield from drop(greeting)
    yield from user.screenshot("dialog")
    for height in (322, 347, 372):  # The closed sections, from the bottom up.
        yield from user.click((70, height))
    yield from user.screenshot("unfolded")
    yield from user.press("ESC")

    yield from user.click_button("show_take")  # No Take: the other buttons are at the list's edge.
    assert smile() == 0

    yield from user.move((600, 500))
    for expected in ((["greeting", "laugh"], 0.8), (["greeting"], 0.8), ([], 0)):
        yield from user.press("Z", ctrl=True)
        assert (titles(), smile()) == expected

    with user.in_viewport():
        bpy.ops.face_dynamics.import_take("INVOKE_DEFAULT")
    yield from user.wait(10)
    window = bpy.context.window_manager.windows[-1]
    (area,) = (area for area in window.screen.areas if area.type == "FILE_BROWSER")
    params = area.spaces.active.params
    params.directory, params.filename = bytes(user.folder), "laugh.csv"
    yield from user.screenshot("browser")
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.file.execute()
    yield from user.wait(10)
    yield from user.move((600, 500))
    yield from user.press("RET")
    assert titles() == ["laugh"]
