"""What an animator says about a face's head, neck and eyes. Whatever is left empty is found automatically."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.props import EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError, require_readable
from .declaring import SAVED, name_edited

FORMAT_VERSION = 1

_AXES = [
    ("AUTO", "Automatic", "Tell from the shape keys, the eyes and how the object stands"),
    *((sign + axis, sign + axis, f"The mesh's own {sign}{axis} axis") for sign in "+-" for axis in "XYZ"),
]


def _stamp(edited: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    """Give settings their format's version once one of them is changed."""
    settings = cast(Any, edited.id_data).face_dynamics_pose
    settings.version = max(settings.version, FORMAT_VERSION)
    name_edited(edited, context)


_STAMPED: dict[str, Any] = {"update": _stamp, **SAVED}


class JointSettings(bpy.types.PropertyGroup):
    object: PointerProperty(
        type=bpy.types.Object,
        name="Object",
        description="The object to turn, or the armature that has the bone. Leave empty to find it automatically",
        **_STAMPED,
    )
    bone: StringProperty(name="Bone", description="The bone to turn. Leave empty to find it automatically", **_STAMPED)


class PoseSettings(bpy.types.PropertyGroup):
    version: IntProperty(description="Format of these settings; 0 until one is changed", **SAVED)
    head: PointerProperty(type=JointSettings, name="Head", **SAVED)
    neck: PointerProperty(type=JointSettings, name="Neck", **SAVED)
    left_eye: PointerProperty(type=JointSettings, name="Left Eye", **SAVED)
    right_eye: PointerProperty(type=JointSettings, name="Right Eye", **SAVED)
    neck_share: FloatProperty(
        name="Neck Share",
        description="How much of each head turn the neck makes. The head ends up facing the same way",
        default=0.35, min=0, max=1, subtype="FACTOR", **_STAMPED,
    )  # fmt: skip
    eye_range: FloatProperty(
        name="Eye Range",
        description="How far the eyes turn for the furthest look. At 0 it is 35 degrees, or less for flat anime eyes",
        min=0, max=1.2, subtype="ANGLE", **_STAMPED,
    )  # fmt: skip
    up: EnumProperty(name="Up", description="The way from chin to crown", items=_AXES, **_STAMPED)
    forward: EnumProperty(name="Forward", description="The way that the nose points", items=_AXES, **_STAMPED)

    def directions(self) -> tuple[Floats | None, Floats | None]:
        """Up and forward (3,) in the mesh's own space; None for one that is to be measured."""
        if self.up[1:] == self.forward[1:] and self.up != "AUTO":
            raise FaceDynamicsError(f"Up and Forward both lie along {self.up[1]}. Change one under Head and Eyes.")
        return _direction(self.up), _direction(self.forward)


def _direction(axis: str) -> Floats | None:
    return None if axis == "AUTO" else np.eye(3)["XYZ".index(axis[1])] * (1 if axis[0] == "+" else -1)


def pose_settings(face: bpy.types.Object) -> PoseSettings:
    """The one typed way to a face's head and eye settings."""
    return cast(PoseSettings, cast(Any, face).face_dynamics_pose)


def require_known_format(face: bpy.types.Object) -> None:
    require_readable(pose_settings(face).version, FORMAT_VERSION, f'The head setup of "{face.name}"')


PROPERTIES = [(bpy.types.Object, "face_dynamics_pose", PointerProperty(type=PoseSettings, **SAVED))]
