"""The take list, and the actions that each take plays. They live on objects, which overrides can edit."""

from typing import Any, cast

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty

from .declaring import SAVED, SAVED_LIST

FORMAT_VERSION = 1


class ListedTake(bpy.types.PropertyGroup):
    """One line of a face's take list. `name` never changes, and the parts and the actions' records refer to it."""

    title: StringProperty(name="Name", description="What the take list calls this take", **SAVED)
    summary: StringProperty(description="What the import did, a finding on each line", **SAVED)
    sheet: PointerProperty(type=bpy.types.Action, description="The action that holds the sample times", **SAVED)
    sound: PointerProperty(type=bpy.types.Sound, **SAVED)


class TakePart(bpy.types.PropertyGroup):
    """An action that an object, its data or its shape keys play during one take, or when there is none."""

    take: StringProperty(description="Empty for the animation without any take", **SAVED)
    kind: StringProperty(description="OBJECT, DATA or KEYS", **SAVED)
    action: PointerProperty(type=bpy.types.Action, **SAVED)
    slot: IntProperty(**SAVED)
    in_strip: BoolProperty(**SAVED)
    is_corrections: BoolProperty(description="Whether it is the layer of corrections over the take", **SAVED)
    pushed: StringProperty(description="The fingerprint of the strip that was made to go under that layer", **SAVED)
    unkeyed: StringProperty(description="Values to return to when a take stops playing, as JSON", **SAVED)
    overrides: StringProperty(description="Channels that were keyed over this strip as it played, as JSON", **SAVED)
    names_seen: StringProperty(description="What version 1 knew of the shape keys or bones, as JSON", **SAVED)


class TakeSettings(bpy.types.PropertyGroup):
    version: IntProperty(description="Format of these settings; 0 until the first import", **SAVED)
    takes: CollectionProperty(type=ListedTake, **SAVED_LIST)
    current: StringProperty(description="The take that plays; empty for none", **SAVED)
    highlighted: IntProperty(name="Take", default=-1, **SAVED)
    parts: CollectionProperty(type=TakePart, **SAVED_LIST)


def take_settings(obj: bpy.types.Object) -> TakeSettings:
    """The one typed way to an object's takes."""
    return cast(TakeSettings, cast(Any, obj).face_dynamics_takes)


def current_take(face: bpy.types.Object) -> ListedTake | None:
    """The take that plays, if any does."""
    settings = take_settings(face)
    return cast(ListedTake | None, settings.takes.get(settings.current))


PROPERTIES = [(bpy.types.Object, "face_dynamics_takes", PointerProperty(type=TakeSettings, **SAVED))]
