"""A key's value, a custom property or a control's axis as one kind of thing, and the drivers between them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import bpy
from bpy.types import ID, DriverVariable, FCurve, Key, Object, PoseBone, ShapeKey

from .animation.actions import CurvePath, animation_of, split_key_path
from .animation.playback import write_values
from .armature.joints import Joint, joint_at

_LAST_STEP = re.compile(r'(.*?)(\.value|\["(?:[^"\\]|\\.)*"\])')
_AXIS = re.compile(r"(?:(.*)\.)?(location|rotation_euler|rotation_quaternion)(?:\[(\d)\]|\.([xyz]))")
_NUMBER = r"-?\d*\.?\d+"
_NO_OFFSET = 1e-3  # A driver's curve that is this near 0 at 0 passes through it.


@dataclass(frozen=True)
class Slider:
    """One animatable number: a data path and array index on a data-block."""

    owner: ID
    path: str
    index: int = 0

    @property
    def channel(self) -> CurvePath:
        return self.path, self.index

    @property
    def joint(self) -> Joint | None:
        """The bone or object, if this is an axis of its location or rotation."""
        if not isinstance(self.owner, Object) or self.path.endswith("]"):
            return None
        holder = self.path.rpartition(".")[0]
        return Joint(self.owner, self.owner.path_resolve(holder).name if holder else "")

    @property
    def group(self) -> str:
        """The group of its F-curve."""
        return joint.bone or "Object Transforms" if (joint := self.joint) else ""

    @property
    def limits(self) -> tuple[float, float]:
        """The range that Blender clamps its animation to."""
        if key := self.key:
            return key.slider_min, key.slider_max
        if self.joint:
            return -math.inf, math.inf
        settings = self.property_settings
        return settings["min"], settings["max"]

    @property
    def property_settings(self) -> dict[str, float]:
        """Of a custom property: its `min`, `max` and `default`."""
        path = self.path[: self.path.rindex('["')]
        holder: Any = self.owner.path_resolve(path) if path else self.owner
        return cast(dict[str, float], holder.id_properties_ui(self.name).as_dict())

    @property
    def key(self) -> ShapeKey | None:
        """The shape key, if this is the value of one."""
        split = split_key_path(self.path)
        return cast(Key, self.owner).key_blocks[split[0]] if split else None

    @property
    def name(self) -> str:
        if joint := self.joint:
            return joint.name
        return self.key.name if self.key else bpy.utils.unescape_identifier(self.path[self.path.rindex('["') + 2 : -2])

    @property
    def driver(self) -> FCurve | None:
        """The driver that overrides its keyframes, if one does."""
        animation = animation_of(self.owner)
        curve = animation.drivers.find(self.path, index=self.index) if animation else None
        return curve if curve and not curve.mute else None


def set_sliders(values: Mapping[Slider, float]) -> None:
    """Set them, other than those whose key, bone or property is gone."""
    by_owner: defaultdict[ID, dict[CurvePath, float]] = defaultdict(dict)
    for slider, value in values.items():
        by_owner[slider.owner][slider.path, slider.index] = value
    for owner, channels in by_owner.items():
        write_values(owner, channels)


def float_properties(holders: Iterable[Any]) -> dict[str, Slider]:
    """The float custom properties of data-blocks or pose bones, by name. The first holder of a name wins."""
    found: dict[str, Slider] = {}
    for holder in (each for each in holders if each is not None):
        for name in (name for name, value in holder.items() if isinstance(value, float)):
            path = f'{"" if isinstance(holder, ID) else holder.path_from_id()}["{bpy.utils.escape_identifier(name)}"]'
            found.setdefault(name, Slider(holder.id_data, path))
    return found


def read_by(curve: FCurve) -> list[Slider]:
    """The sliders that a driver reads."""
    return [slider for variable in curve.driver.variables for slider in _variable_sliders(variable)]


def upstream(slider: Slider) -> list[Slider]:
    """All that the slider follows through drivers, the nearest first."""
    found = [slider]
    for each in found:  # The list grows as it is walked.
        if curve := each.driver:
            found += [source for source in dict.fromkeys(read_by(curve)) if source not in found]
    return found[1:]


def controls_of(slider: Slider) -> list[Slider]:
    """The undriven sliders that a driven one follows."""
    return [each for each in upstream(slider) if not each.driver]


def is_broken(slider: Slider) -> bool:
    """Whether its driver reads something that is gone, such as a deleted key, so that it never moves."""
    variables = curve.driver.variables if (curve := slider.driver) else []
    for target in (variable.targets[0] for variable in variables if variable.type == "SINGLE_PROP"):
        try:
            target.id.path_resolve(target.data_path)
        except (AttributeError, ValueError):
            return not target.use_fallback_value
    return False


def copied_by(curve: FCurve) -> Slider | None:
    """The slider whose value a driver passes on unchanged, whatever that value is. No expression is run."""
    driver, gain = curve.driver, 1.0
    linear = all(  # Blender gives a new driver such a modifier.
        isinstance(each, bpy.types.FModifierGenerator) and each.poly_order == 1 and not each.use_restricted_range
        for each in curve.modifiers
    )
    if not curve.is_valid or not linear or curve.keyframe_points or len(driver.variables) != 1:
        return None
    if driver.type == "SCRIPTED":
        pattern = rf"(?:({_NUMBER})\*|(-))?{re.escape(driver.variables[0].name)}(?:\*({_NUMBER}))?"
        if not (match := re.fullmatch(pattern, driver.expression.replace(" ", ""))):
            return None
        gain = float(match[1] or 1) * float(match[3] or 1) * (-1 if match[2] else 1)
    offset, slope = (curve.evaluate(0), curve.evaluate(1)) if curve.modifiers else (0, 1)
    return next(iter(read_by(curve)), None) if abs(offset) <= _NO_OFFSET and gain * slope == 1 else None


def _variable_sliders(variable: DriverVariable) -> list[Slider]:
    target = variable.targets[0]
    if variable.type == "SINGLE_PROP":
        return [slider] if (slider := _slider_at(target.id, target.data_path)) else []
    joint = joint_at(cast(Object, target.id), target.bone_target) if variable.type == "TRANSFORMS" else None
    kind, _, axis = target.transform_type.partition("_")
    if not joint or kind == "SCALE" or axis == "W" or (kind == "ROT" and joint.rotation == "rotation_axis_angle"):
        return []
    channel = "location" if kind == "LOC" else joint.rotation
    axes = "XYZ" if target.transform_space == "WORLD_SPACE" else axis
    first = int(channel == "rotation_quaternion")
    return [Slider(joint.owner, joint.path(channel), first + "XYZ".index(each)) for each in axes]


def _slider_at(owner: ID | None, path: str) -> Slider | None:
    """The key's value, float custom property or transform axis at a path, which may lead through other data-blocks."""
    if not owner or not (match := _LAST_STEP.fullmatch(path) or _AXIS.fullmatch(path)):
        return None
    try:
        holder, value = owner.path_resolve(match[1]) if match[1] else owner, owner.path_resolve(path)
    except ValueError:
        return None
    if match.re is _LAST_STEP and isinstance(value, float) and (match[2] == ".value") == isinstance(holder, ShapeKey):
        return Slider(cast(ID, holder.id_data), ("" if isinstance(holder, ID) else holder.path_from_id()) + match[2])
    if match.re is _AXIS and isinstance(owner, Object) and isinstance(holder, Object | PoseBone):
        index = int(match[3]) if match[3] else "xyz".index(match[4]) + (match[2] == "rotation_quaternion")
        return Slider(cast(ID, holder.id_data), holder.path_from_id(match[2]), index)
    return None
