"""Export through the file browser, changing the format there."""

import bpy


def scenario(user):
    with user.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
        bpy.ops.face_dynamics.export_clip("INVOKE_DEFAULT", filepath=str(user.folder / "clip.glb"))
    yield from user.wait(10)
    window = bpy.context.window_manager.windows[-1]
    (area,) = (area for area in window.screen.areas if area.type == "FILE_BROWSER")
    browser = area.spaces.active
    assert browser.params.filename == "clip.glb"
    yield from user.screenshot("browser")
    browser.active_operator.file_format = "FBX"
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.file.filenum(increment=1)  # Any change of name has the browser call `check`.
        assert browser.params.filename == "clip1.fbx"
        bpy.ops.file.execute()
    yield from user.wait(10)
    assert (user.folder / "clip1.fbx").read_bytes().startswith(b"Kaydara FBX")
