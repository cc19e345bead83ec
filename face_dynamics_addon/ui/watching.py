"""Noticing what happens in Blender itself: a file is opened, a key is renamed, or the scene changes.

Nothing that plays depends on this. Each job also follows the user's edits before it starts.
"""

from contextlib import suppress
from typing import Any, cast

import bpy
from bpy.app.handlers import persistent
from bpy.types import Object

from ...core.errors import FaceDynamicsError
from ..bakes.bake_record import pointed_bake
from ..face import cache
from ..properties.declaring import handlers
from ..properties.mapping import mapping_settings
from ..properties.muscles import muscles_of
from ..properties.takes import take_settings
from ..properties.tissue import tissue_settings, upgrade_settings
from ..scene.animation.keyed_controls import animated_controls
from ..scene.character import find_face
from ..scene.windows import open_areas

_SETTLING = 0.25  # seconds without a change after which the sidebar checks again what is out of date


def follow_quietly(face: Object) -> None:
    from ..edits import catch_up

    with suppress(FaceDynamicsError):  # The next operator reports it.
        catch_up(face)


def _key_renamed() -> None:
    """Follow it at once, so that the muscle list shows the new name."""
    with suppress(FaceDynamicsError):
        if _is_in_use(face := find_face(bpy.context)):
            follow_quietly(face)


def _is_in_use(obj: Any) -> bool:
    """Whether the object is a face that has anything of ours."""
    if obj.type != "MESH":
        return False
    lists = take_settings(obj).takes, muscles_of(obj.data), tissue_settings(obj).key_roles, mapping_settings(obj).links
    return bool(pointed_bake(obj) or any(map(len, lists)) or obj.face_dynamics_pose.version)


@persistent  # type: ignore[untyped-decorator]
def _file_opened(*_: object) -> None:
    """Upgrade what the first release stored, and restore what an override cannot save, before the user edits."""
    register()
    cache.clear()
    for obj in bpy.data.objects:
        if obj.type == "MESH" and (
            any(map(tissue_settings(obj).is_property_set, ("speed", "version"))) or pointed_bake(obj)
        ):
            with suppress(FaceDynamicsError):
                upgrade_settings(obj)
    for face in [obj for obj in bpy.data.objects if not obj.library and obj.users_scene and _is_in_use(obj)]:
        if not cast(Any, face).face_dynamics_inventory:
            from ..simulation.staleness import trust_edited_bake
            from ..takes.upgrade import upgrade_takes

            follow_quietly(face)
            with suppress(FaceDynamicsError):
                upgrade_takes(face, face.users_scene[0])
                trust_edited_bake(face, face.users_scene[0])
        if face.override_library and take_settings(face).current:
            from ..takes import restore_corrections

            with suppress(FaceDynamicsError):
                restore_corrections(face, face.users_scene[0])


@persistent  # type: ignore[untyped-decorator]
def _file_saving(*_: object) -> None:
    """Blender 5 drops an override's group of settings if the linked object lacks that group. Reading one adds it."""
    for override in (obj.override_library for obj in bpy.data.objects if obj.override_library):
        _read_groups(override.reference, "face_dynamics")


def _read_groups(holder: Any, prefix: str = "") -> None:
    for each in holder.bl_rna.properties:
        is_ours = each.is_runtime and each.type == "POINTER" and each.identifier.startswith(prefix)
        if is_ours and isinstance(group := getattr(holder, each.identifier), bpy.types.PropertyGroup):
            _read_groups(group)


@persistent  # type: ignore[untyped-decorator]
def _scene_changed(*_: object) -> None:
    """Wait for a drag to end: on a large rig, checking takes longer than drawing."""
    if bpy.app.background:
        _forget()
        return
    if bpy.app.timers.is_registered(_forget):
        bpy.app.timers.unregister(_forget)
    bpy.app.timers.register(_forget, first_interval=_SETTLING)


def _forget() -> None:
    if cache.clear_answers():
        for area in open_areas():
            if area.type == "VIEW_3D":
                area.tag_redraw()


def register() -> None:
    """Let presets see keyed controls, and subscribe to renames. Opening a file ends all subscriptions."""
    handlers["animated_controls"] = animated_controls
    bpy.msgbus.clear_by_owner(_key_renamed)
    bpy.msgbus.subscribe_rna(
        key=cast(Any, (bpy.types.ShapeKey, "name")), owner=_key_renamed, args=(), notify=_key_renamed
    )


_CHANGES = bpy.app.handlers.depsgraph_update_post, bpy.app.handlers.undo_post, bpy.app.handlers.redo_post
CALLBACKS = [
    (bpy.app.handlers.load_post, _file_opened),
    (bpy.app.handlers.save_pre, _file_saving),
    *((each, _scene_changed) for each in _CHANGES),
]


def unregister() -> None:
    bpy.msgbus.clear_by_owner(_key_renamed)
    if bpy.app.timers.is_registered(_forget):
        bpy.app.timers.unregister(_forget)
