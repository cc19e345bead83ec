"""The muscles that a mesh remembers, and the settings of the brush."""

from typing import Any, cast

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Mesh

from .declaring import handlers

FORMAT_VERSION = 1

_UNKEYABLE: dict[str, Any] = {"options": set()}  # The muscle's slider is what an animator keys.


class Muscle(bpy.types.PropertyGroup):
    """One painted muscle. `name` and `strength` are fields to edit; the rest records what its key was made from."""

    name: StringProperty(
        name="Name",
        description="The muscle, and its shape key",
        update=lambda muscle, context: handlers["muscle_name"](muscle, context),
        **_UNKEYABLE,
    )
    strength: FloatProperty(
        name="Strength",
        description="Scales the whole muscle. At 1 it moves the skin as far as you painted",
        default=1, min=0.05, max=10, soft_max=3,
        update=lambda muscle, context: handlers["muscle_strength"](muscle, context),
        **_UNKEYABLE,
    )  # fmt: skip
    version: IntProperty(description="Format of this record and its attribute", **_UNKEYABLE)
    key: StringProperty(description="The name of the shape key when it was last seen", **_UNKEYABLE)
    key_strength: FloatProperty(description="The strength that the shape key was made with", default=1, **_UNKEYABLE)
    fingerprint: StringProperty(description="Identifies the shape that the key was given", **_UNKEYABLE)
    attribute: StringProperty(description="The vertex attribute that holds the painted force", **_UNKEYABLE)


class BrushSettings(bpy.types.PropertyGroup):
    """They live on the window manager, so that undoing a stroke leaves the brush as it is."""

    mode: EnumProperty(
        name="Brush",
        items=[
            ("PULL", "Pull", "Take hold of the skin and drag it the way the muscle pulls"),
            ("PUSH", "Push", "Push the skin outwards, as in a puffed cheek. Ctrl presses it in"),
            ("PINCH", "Pinch", "Gather the skin towards the cursor, as a ring muscle does. Ctrl spreads it"),
            ("SMOOTH", "Smooth", "Even out the painted force"),
            ("ERASE", "Erase", "Take the painted force away"),
        ],
        **_UNKEYABLE,
    )
    softness_mode: EnumProperty(
        name="Softness Brush",
        items=[
            ("LOOSEN", "Loosen", "Make the flesh looser, so that it swings and sags more. Ctrl firms it"),
            ("FIRM", "Firm", "Make the flesh firmer, until it rides the bone. Ctrl loosens it"),
            ("SMOOTH", "Smooth", "Even out the softness"),
            ("ERASE", "Automatic", "Take your paint away, back to the automatic map"),
        ],
        **_UNKEYABLE,
    )
    radius: IntProperty(
        name="Radius",
        description="Size of the brush on screen (F, or [ and ])",
        default=50, min=2, max=1000, soft_max=300, subtype="PIXEL", **_UNKEYABLE,
    )  # fmt: skip
    strength: FloatProperty(
        name="Strength",
        description="How much a stroke does. At 1, pulled skin stays under the cursor (Shift F)",
        default=1, min=0, max=1, subtype="FACTOR", **_UNKEYABLE,
    )  # fmt: skip
    use_pressure: BoolProperty(
        name="Pen Pressure", description="A lighter touch of the pen does less", default=True, **_UNKEYABLE
    )
    mirror: BoolProperty(name="X Mirror", description="Paint both sides of the face (X)", default=True, **_UNKEYABLE)
    show_arrows: BoolProperty(
        name="Arrows", description="Show which way the painted force pulls", default=True, **_UNKEYABLE
    )
    show_heat: BoolProperty(
        name="Heat", description="Colour the skin where force is painted", default=True, **_UNKEYABLE
    )
    show_softness: BoolProperty(
        name="Show Softness",
        description="Colour the face by how loose its flesh is. It is never rendered",
        **_UNKEYABLE,
    )
    paints_softness: BoolProperty(
        description="Whether the running brush paints softness, and not a muscle", **_UNKEYABLE
    )
    is_painting: BoolProperty(
        description="Whether the brush is running. Turn it off to put the brush down", **_UNKEYABLE
    )


def muscles_of(mesh: Mesh) -> Any:
    """The mesh's collection of `Muscle` records."""
    return cast(Any, mesh).face_dynamics_muscles


def active_muscle(mesh: Mesh) -> Muscle | None:
    """The muscle that is highlighted in the list, if there is any muscle."""
    muscles = muscles_of(mesh)
    return muscles[min(cast(Any, mesh).face_dynamics_active_muscle, len(muscles) - 1)] if muscles else None


def set_active_muscle(mesh: Mesh, index: int) -> None:
    cast(Any, mesh).face_dynamics_active_muscle = index


def brush_settings(context: Context) -> BrushSettings:
    """The one typed way to the brush's settings."""
    return cast(BrushSettings, cast(Any, context.window_manager).face_dynamics_brush)


PROPERTIES = [
    (Mesh, "face_dynamics_muscles", CollectionProperty(type=Muscle)),
    (
        Mesh,
        "face_dynamics_active_muscle",
        IntProperty(name="Active Muscle", description="The muscle that the brush paints", min=0, **_UNKEYABLE),
    ),
    (bpy.types.WindowManager, "face_dynamics_brush", PointerProperty(type=BrushSettings)),
]
