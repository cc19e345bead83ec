"""Everything that the extension adds to Blender, in the order in which it is added."""

import atexit
import typing

import bpy

from ..properties import mapping as mapping_settings
from ..properties import muscles as muscle_settings
from ..properties import pose as pose_settings
from ..properties import takes as take_settings
from ..properties import tissue as settings
from . import fields, watching
from .operators import (
    analysis,
    bake,
    brush,
    export,
    facial_muscles,
    half_face,
    import_take,
    mapping,
    muscles,
    sample_head,
    simulate,
    softness,
    take_list,
    tracking,
)
from .panels import redrawing, sidebar

# A module may list `CLASSES`, `PROPERTIES` as (type, name, property), and `CALLBACKS` as (menu or handlers, function).
# One that adds anything else has `register` or `unregister`.
MODULES = (
    *(settings, mapping_settings, muscle_settings, pose_settings, take_settings),
    *(sample_head, half_face, muscles, facial_muscles, brush, softness, simulate, bake),
    *(import_take, tracking, take_list, mapping, analysis, export),
    *(sidebar, redrawing, watching, fields),
)


def register() -> None:
    for module in MODULES:
        for cls in getattr(module, "CLASSES", ()):
            bpy.utils.register_class(cls)
        for owner, name, value in getattr(module, "PROPERTIES", ()):
            setattr(owner, name, value)
        for holder, function in getattr(module, "CALLBACKS", ()):
            holder.append(function)
        if hasattr(module, "register"):
            module.register()
    if not bpy.app.binary_path and not __name__.startswith("bl_ext."):
        atexit.register(_release_bpy)  # Blender itself unregisters extensions as it quits.


def unregister() -> None:
    atexit.unregister(_release_bpy)
    for module in reversed(MODULES):
        if hasattr(module, "unregister"):
            module.unregister()
        for holder, function in getattr(module, "CALLBACKS", ()):
            holder.remove(function)
        for owner, name, _ in getattr(module, "PROPERTIES", ()):
            delattr(owner, name)
        for cls in reversed(getattr(module, "CLASSES", ())):
            bpy.utils.unregister_class(cls)


def _release_bpy() -> None:
    """The bpy 4.x modules hang at exit if anything still refers to them.

    Our property callbacks do. So do the glTF exporter's types, in caches that scipy.optimize keeps alive.
    """
    unregister()
    for clear_cache in getattr(typing, "_cleanups", ()):
        clear_cache()
