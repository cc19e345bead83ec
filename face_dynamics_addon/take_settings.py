"""The take list, and the actions that each take plays. They live on objects, which overrides can edit."""

from typing import Any, cast

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty

FORMAT_VERSION = 1

_OVERRIDABLE: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}
_GROWING: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}


class ListedTake(bpy.types.PropertyGroup):
    """One line of a face's take list. `name` never changes, and the parts and the actions' records refer to it."""

    title: StringProperty(name="Name", description="What the take list calls this take", **_OVERRIDABLE)
    summary: StringProperty(description="What the import did, a finding on each line", **_OVERRIDABLE)
    sheet: PointerProperty(type=bpy.types.Action, description="The action that holds the sample times", **_OVERRIDABLE)
    sound: PointerProperty(type=bpy.types.Sound, **_OVERRIDABLE)


class TakePart(bpy.types.PropertyGroup):
    """An action that an object, its data or its shape keys play during one take, or when there is none."""

    take: StringProperty(description="Empty for the animation without any take", **_OVERRIDABLE)
    kind: StringProperty(description="OBJECT, DATA or KEYS", **_OVERRIDABLE)
    action: PointerProperty(type=bpy.types.Action, **_OVERRIDABLE)
    slot: IntProperty(**_OVERRIDABLE)
    in_strip: BoolProperty(**_OVERRIDABLE)
    unkeyed: StringProperty(description="Values to return to when a take stops playing, as JSON", **_OVERRIDABLE)
    key_list: StringProperty(description="The shape keys as they were last seen, as JSON", **_OVERRIDABLE)


class TakeSettings(bpy.types.PropertyGroup):
    version: IntProperty(description="Format of these settings; 0 until the first import", **_OVERRIDABLE)
    takes: CollectionProperty(type=ListedTake, **_GROWING)
    current: StringProperty(description="The take that plays; empty for none", **_OVERRIDABLE)
    highlighted: IntProperty(name="Take", default=-1, **_OVERRIDABLE)
    parts: CollectionProperty(type=TakePart, **_GROWING)


def take_settings(obj: bpy.types.Object) -> TakeSettings:
    """The one typed way to an object's takes."""
    return cast(TakeSettings, cast(Any, obj).face_dynamics_takes)


def current_take(face: bpy.types.Object) -> ListedTake | None:
    """The take that plays, if any does."""
    settings = take_settings(face)
    return cast(ListedTake | None, settings.takes.get(settings.current))


CLASSES = (ListedTake, TakePart, TakeSettings)


def register() -> None:
    cast(Any, bpy.types.Object).face_dynamics_takes = PointerProperty(type=TakeSettings, **_OVERRIDABLE)


def unregister() -> None:
    del cast(Any, bpy.types.Object).face_dynamics_takes
