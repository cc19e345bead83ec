"""A face's tissue settings, and the pointer to its bake. They live on the object, which overrides can edit."""

import json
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

from ...core.dynamics.controls import PRESETS, Controls
from ...core.errors import require_readable
from .declaring import SAVED, SAVED_LIST, handlers, name_edited

FORMAT_VERSION = 2

_DEFAULT = Controls()
_MILLIMETRE = 0.001
_ADDED_IN_2 = ("fullness", "slack")
_PRESET_FIELDS = ("amount", "speed", "damping", *_ADDED_IN_2)
_KEYABLE: dict[str, Any] = {**SAVED, "options": {"ANIMATABLE"}}


def _preset_fields(settings: "TissueSettings") -> list[str]:
    """The fields that a preset decides. An animated one is left to its animation."""
    animated = handlers["animated_controls"](settings.id_data)
    return [name for name in _PRESET_FIELDS if name not in animated]


def _missing_fields(settings: "TissueSettings") -> list[str]:
    """The fields that settings of version 1 have no value for."""
    return [name for name in _ADDED_IN_2 if settings.version < 2 and not settings.is_property_set(name)]


def _matching_preset(settings: "TissueSettings") -> int:
    names = set(_preset_fields(settings)).difference(_missing_fields(settings))
    for index, preset in enumerate(PRESETS):
        if all(abs(getattr(settings, name) - getattr(preset.controls, name)) < 1e-4 for name in names):
            return index
    return len(PRESETS)


def _apply_preset(settings: "TissueSettings", index: int) -> None:
    if index < len(PRESETS):
        for name in _preset_fields(settings):
            setattr(settings, name, getattr(PRESETS[index].controls, name))


class KeyRole(bpy.types.PropertyGroup):
    """The animator's choice of role for one shape key, whose name is `name`."""

    name: StringProperty(name="Shape Key", update=name_edited, **SAVED)
    role: EnumProperty(
        name="Role",
        description="How Simulate treats this shape key",
        items=[
            ("EXACT", "Exact", "Follows your animation unchanged, as blinks and the jaw do"),
            ("SIMULATED", "Simulated", "Lags and overshoots with the tissue"),
        ],
        **SAVED,
    )


class BakeBackup(bpy.types.PropertyGroup):
    """A copy of the record of the bake that shows, which leads back to the source if the bake's action is deleted."""

    record: StringProperty(**SAVED)
    source: PointerProperty(type=bpy.types.Action, **SAVED)


class TissueSettings(bpy.types.PropertyGroup):
    version: IntProperty(description="Format of these settings; 0 until the face is simulated or upgraded", **SAVED)
    preset: EnumProperty(
        name="Tissue",
        description="The kind of face: a starting point for amount, speed, damping, fullness and slack",
        items=[
            *((preset.name.upper(), preset.name, preset.description) for preset in PRESETS),
            ("CUSTOM", "Custom", "Your own settings"),
        ],
        get=_matching_preset,
        set=_apply_preset,
        **SAVED,
    )
    amount: FloatProperty(
        name="Amount",
        description="How far the face lags and overshoots. 0 plays your animation as it is",
        default=_DEFAULT.amount, min=0, max=5, soft_max=2, **_KEYABLE,
    )  # fmt: skip
    speed: FloatProperty(
        name="Speed",
        description="Wobbles per second of a typical muscle. Lower is heavier and looser",
        default=_DEFAULT.speed, min=1, max=30, soft_min=2, soft_max=12, precision=1, **SAVED,
    )  # fmt: skip
    damping: FloatProperty(
        name="Damping",
        description="How soon a wobble dies away. At 1 the face settles without swinging back",
        default=_DEFAULT.damping, min=0.02, max=2, soft_max=1, **SAVED,
    )  # fmt: skip
    fullness: FloatProperty(
        name="Fullness",
        description="How much fat is in the cheeks and jowls. A fuller face has more flesh to swing",
        default=_DEFAULT.fullness, min=0.25, max=2, **SAVED,
    )  # fmt: skip
    slack: FloatProperty(
        name="Slack",
        description="How far flesh moves before it stiffens. Old skin has more slack than young skin",
        default=_DEFAULT.slack, min=0.25, max=3, **SAVED,
    )  # fmt: skip
    inertia: FloatProperty(
        name="Head Inertia",
        description="How much the cheeks trail when the head moves",
        default=_DEFAULT.inertia, min=0, max=5, soft_max=2, **_KEYABLE,
    )  # fmt: skip
    gravity: FloatProperty(
        name="Gravity",
        description="How much the face sags when the head tilts away from upright",
        default=_DEFAULT.gravity, min=0, max=5, soft_max=2, **_KEYABLE,
    )  # fmt: skip
    time_scale: FloatProperty(
        name="Time Scale",
        description="How fast time passes for the flesh. Use 0.25 for a shot that is animated four times too slow",
        default=_DEFAULT.time_scale, min=0.01, max=4, soft_max=2, **_KEYABLE,
    )  # fmt: skip
    contact: BoolProperty(
        name="Lip and Lid Contact",
        description="Keep lips and eyelids from passing through each other",
        default=_DEFAULT.contact,
        **SAVED,
    )
    use_colliders: BoolProperty(
        name="Colliders",
        description="Let other objects that have a Collision modifier dent and drag the skin",
        default=True,
        **SAVED,
    )
    collider_collection: PointerProperty(
        name="Collection",
        description="Use only the colliders in this collection",
        type=bpy.types.Collection,
        **SAVED,
    )
    self_touch: BoolProperty(
        name="Self Touch",
        description="Let the character's own hands touch its face. They need no Collision modifier",
        **SAVED,
    )
    grip: FloatProperty(
        name="Grip",
        description="How firmly skin holds on to what touches it. Key it to 1 to pinch and pull, and to 0 to let go",
        default=_DEFAULT.grip, min=0, max=1, **_KEYABLE,
    )  # fmt: skip
    lip_stickiness: FloatProperty(
        name="Lip Stickiness",
        description="How long the lips cling together as they part",
        default=_DEFAULT.lip_stickiness, min=0, max=1, **SAVED,
    )  # fmt: skip
    use_fields: BoolProperty(
        name="Force Fields",
        description="Let Wind, Force, Turbulence and Vortex fields blow on the skin",
        default=True,
        **SAVED,
    )
    field_weight: FloatProperty(
        name="Field Weight",
        description="Scales the strength of every force field on this face",
        default=1, min=0, max=1000, soft_max=10, **SAVED,
    )  # fmt: skip
    touch_tolerance: FloatProperty(
        name="Tolerance (mm)",
        description="Millimetres on a life-size head by which the bake may miss a dent. Less needs more shape keys",
        default=_DEFAULT.touch_tolerance / _MILLIMETRE, min=0.02, max=5, soft_max=2, step=5, **SAVED,
    )  # fmt: skip
    loop: BoolProperty(
        name="Loop",
        description="Carry the wobble from the last frame into the first. Cyclic animation does so by itself",
        **SAVED,
    )
    rig_keys_only: BoolProperty(
        name="Rig Keys Only",
        description="Bake onto the rig's own shape keys, for engines with a fixed set. Some of the motion is lost",
        **SAVED,
    )
    softness_group: StringProperty(
        name="Softness",
        description="Vertex group: 1 is loose flesh and 0 is bone. By default, flesh is where the shape keys move",
        **SAVED,
    )
    mass_group: StringProperty(
        name="Mass",
        description="Vertex group: 0.5 is ordinary flesh, 1 is three times as heavy and 0 a third",
        **SAVED,
    )
    head_width: FloatProperty(
        name="Head Width",
        description="Sets the scale of the tissue. Leave at 0 to measure it from the mesh",
        min=0, subtype="DISTANCE", **SAVED,
    )  # fmt: skip
    former_names: StringProperty(description="The earlier names that tell what renamed keys move, as JSON", **SAVED)
    key_roles: CollectionProperty(type=KeyRole, **SAVED_LIST)
    active_key_role: IntProperty(name="Active Key", **SAVED)

    def controls(self) -> Controls:
        """The settings that the core needs, at the current frame."""
        return Controls(
            amount=self.amount,
            speed=self.speed,
            damping=self.damping,
            inertia=self.inertia,
            gravity=self.gravity,
            time_scale=self.time_scale,
            fullness=self.fullness,
            slack=self.slack,
            grip=self.grip,
            lip_stickiness=self.lip_stickiness,
            touch_tolerance=self.touch_tolerance * _MILLIMETRE,
            contact=self.contact,
            loop=self.loop,
            rig_keys_only=self.rig_keys_only,
        )


def tissue_settings(face: bpy.types.Object) -> TissueSettings:
    """The one typed way to a face's settings."""
    return cast(TissueSettings, cast(Any, face).face_dynamics)


def upgrade_settings(face: bpy.types.Object) -> None:
    """Give settings of version 1 the fullness and slack of the preset that their other values match, if any.

    A face that was simulated with them starts with colliders and fields off, so that its shot stays as it was.
    """
    settings = tissue_settings(face)
    require_readable(settings.version, FORMAT_VERSION, f'The tissue of "{face.name}"')
    if settings.version < FORMAT_VERSION and not face.library:
        if (index := _matching_preset(settings)) < len(PRESETS):
            for name in _missing_fields(settings):
                setattr(settings, name, getattr(PRESETS[index].controls, name))
        was_simulated = settings.version or cast(Any, face).face_dynamics_bake  # Clear Bake leaves the version.
        for name in ("use_colliders", "use_fields"):
            if was_simulated and not settings.is_property_set(name):
                setattr(settings, name, False)
        settings.version = FORMAT_VERSION


def former_names(obj: bpy.types.Object) -> dict[str, str]:
    """For each key whose name no longer tells which part of the face it moves, the earlier name that did."""
    return dict(json.loads(tissue_settings(obj).former_names or "{}"))


PROPERTIES = [
    (bpy.types.Object, "face_dynamics", PointerProperty(type=TissueSettings, override={"LIBRARY_OVERRIDABLE"})),
    (
        bpy.types.Object,
        "face_dynamics_bake",
        PointerProperty(name="Bake", type=bpy.types.Action, options={"HIDDEN"}, override={"LIBRARY_OVERRIDABLE"}),
    ),
    (bpy.types.Object, "face_dynamics_bake_backup", PointerProperty(type=BakeBackup, **SAVED)),
    (
        bpy.types.Object,
        "face_dynamics_inventory",
        StringProperty(description="The shape keys or bones as they were last seen, as JSON", **SAVED),
    ),
]
