"""The mapping that an animator edits and saves with a face. It lives on the object, which overrides can edit."""

from typing import Any, cast

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Object

from ...core.channels import CHANNELS
from ...core.errors import require_readable
from .declaring import SAVED, SAVED_LIST, handlers, name_edited

FORMAT_VERSION = 2
"""Version 2 adds poses, and what measuring found. A mapping of version 1 has none, and needs no migration."""

_CHANNEL_ITEMS = [(name, name, "", number) for number, name in enumerate(CHANNELS)]
NO_CHANNEL = len(CHANNELS)


def _link_chosen(settings: Any, context: Any) -> None:
    if settings.held:
        handlers["link_chosen"](settings, context)


class LinkSettings(bpy.types.PropertyGroup):
    """One `core.retarget.links.Link`."""

    channel: EnumProperty(
        name="Channel", description="What the tracker measures. Left is the performer's", items=_CHANNEL_ITEMS, **SAVED
    )
    kind: EnumProperty(
        name="Type",
        items=[
            ("KEY", "Shape Key", "A shape key or painted muscle, on every mesh that has it", "SHAPEKEY_DATA", 0),
            ("PROPERTY", "Property", "A custom property of the face, its armature or a bone", "PROPERTIES", 1),
            ("POSE", "Pose", "A pose of the rig's controls, added to your own animation", "ARMATURE_DATA", 3),
            ("JAW", "Jaw Bone", "A bone that swings sideways for jawLeft and jawRight, or else opens", "BONE_DATA", 2),
        ],
        **SAVED,
    )
    target: StringProperty(
        name="Target",
        description="The shape key, custom property or bone that the channel moves",
        search=lambda link, context, text: handlers["target_names"](link),
        update=name_edited,
        **SAVED,
    )
    bone: StringProperty(name="On Bone", description="The bone that holds the property, if a bone does", **SAVED)
    weight: FloatProperty(
        name="Weight",
        description="The target's value when the channel is 1. Links to the same target add up",
        default=1, soft_min=-2, soft_max=2, min=-100, max=100, **SAVED,
    )  # fmt: skip
    pose: StringProperty(description="The offsets of a pose, as JSON", **SAVED)


class ControlObject(bpy.types.PropertyGroup):
    """An object that poses name, such as a control board. The pointer follows it through renames and copies."""

    name: StringProperty(description="What the poses call it", **SAVED)
    object: PointerProperty(type=Object, **SAVED)


class MappingSettings(bpy.types.PropertyGroup):
    version: IntProperty(description="Format of the mapping; 0 until one is stored", **SAVED)
    links: CollectionProperty(type=LinkSettings, **SAVED_LIST)
    active_link: IntProperty(name="Active Link", min=0, update=_link_chosen, **SAVED)
    offered: StringProperty(description="The automatic links, as JSON, which tells the user's edits apart", **SAVED)
    measured: StringProperty(description="The links that measuring the rig found, as JSON", **SAVED)
    measured_size: StringProperty(description="The numbers of vertices, drivers and bones that it had then", **SAVED)
    preview: FloatProperty(
        name="Preview",
        description="Show the active link's channel alone on the face. Nothing is keyed, and at 0 the controls go back",
        min=0, max=1, subtype="FACTOR", **SAVED,
        update=lambda settings, context: handlers["preview"](settings, context),
    )  # fmt: skip
    held: StringProperty(description="What the preview has set, as JSON", **SAVED)
    objects: CollectionProperty(type=ControlObject, **SAVED_LIST)
    muscle_channel: EnumProperty(
        name="Channel",
        description="The channel of a take that plays the active muscle",
        items=[("NONE", "None", "Takes leave this muscle alone", NO_CHANNEL), *_CHANNEL_ITEMS],
        get=lambda settings: handlers["muscle_channel"](settings),
        set=lambda settings, number: handlers["assign_muscle"](settings, number),
        options=set(),
    )


def mapping_settings(face: Object) -> MappingSettings:
    """The one typed way to a face's mapping."""
    return cast(MappingSettings, cast(Any, face).face_dynamics_mapping)


def active_link(face: Object) -> LinkSettings | None:
    """The link that is highlighted in the list, if any is."""
    settings = mapping_settings(face)
    return settings.links[settings.active_link] if settings.active_link < len(settings.links) else None


def require_known_format(face: Object) -> None:
    require_readable(mapping_settings(face).version, FORMAT_VERSION, f'The mapping of "{face.name}"')


PROPERTIES = [(Object, "face_dynamics_mapping", PointerProperty(type=MappingSettings, **SAVED))]
