"""Everything that the extension adds to Blender, in the order in which it is added."""

import atexit
import typing
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

import bpy

from .. import properties
from . import (
    analyzing,
    exporting,
    fields,
    live,
    mapping,
    muscles,
    sidebar,
    simulation,
    start,
    takes,
    tracking,
    watching,
)
from .base import job

FEATURES = (start, muscles, takes, mapping, tracking, live, simulation, analyzing, exporting)


def _modules_in(package: ModuleType) -> list[ModuleType]:
    return [import_module(f"{package.__name__}.{each.name}") for each in iter_modules(package.__path__)]


_OPERATORS = [module for feature in FEATURES for module in _modules_in(feature) if module not in sidebar.PANELS]
# A module may list `PROPERTIES` as (type, name, property), and `CALLBACKS` as (menu or handlers, function).
# One that adds anything else has `register` or `unregister`.
MODULES = (*_modules_in(properties), job, *_OPERATORS, *sidebar.PANELS, watching, fields)


def classes_of(module: ModuleType) -> list[typing.Any]:
    """The property groups and the classes with a `bl_idname` that a module defines, in order."""
    own = (each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__)
    return [each for each in own if "bl_idname" in vars(each) or issubclass(each, bpy.types.PropertyGroup)]


def register() -> None:
    for module in MODULES:
        for cls in classes_of(module):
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
        for cls in reversed(classes_of(module)):
            bpy.utils.unregister_class(cls)


def _release_bpy() -> None:
    """The bpy 4.x modules hang at exit if anything still refers to them.

    Our property callbacks do. So do the glTF exporter's types, in caches that scipy.optimize keeps alive.
    """
    unregister()
    for clear_cache in getattr(typing, "_cleanups", ()):
        clear_cache()
