"""When Live Flesh's preview has to go, since something could take it for the user's own mesh."""

from typing import Any

import bpy
from bpy.types import Object

from ...bakes.bake_record import is_baked
from ...scene.character import mesh_of
from ...scene.windows import open_areas


def reason_to_wait(face: Object, in_file_menu: bool) -> str:
    """Words that follow "Live Flesh waits", or none if it may show."""
    if face.mode != "OBJECT":
        return "for Object Mode"
    if is_baked(face):
        return "while the bake shows"
    if _may_become_a_key(face):
        return "while the face is selected as for Join as Shapes"
    if bpy.context.view_layer.has_export_collections:  # Their exporters open no file browser, and give no notice.
        if any(area.type == "PROPERTIES" and area.spaces.active.context == "COLLECTION" for area in open_areas()):
            return "while the Collection tab is open, whose exporters would copy it"
        if in_file_menu:
            return "a moment after the File menu, whose Export All Collections would copy it"
    return ""


def _may_become_a_key(face: Object) -> bool:
    """Whether it is selected as for Join as Shapes, which takes the mesh as it shows and gives no notice."""
    active = bpy.context.view_layer.objects.active
    if not active or active == face or active.type != "MESH":
        return False
    return face.select_get() and len(mesh_of(active).vertices) == len(mesh_of(face).vertices)


def modal_operators() -> list[Any]:
    """Those that are changing data, as a drag does."""
    running = (each for window in bpy.context.window_manager.windows for each in window.modal_operators)
    return [each for each in running if {"UNDO", "UNDO_GROUPED"} & each.bl_options]


def is_hiding_time() -> bool:
    """An exporter may be about to apply modifiers, or one of our own tools is at work. It is asked at every tick."""
    browsing = any(area.type == "FILE_BROWSER" and area.spaces.active.active_operator for area in open_areas())
    return browsing or any(each.bl_idname.startswith("FACE_DYNAMICS_") for each in modal_operators())
