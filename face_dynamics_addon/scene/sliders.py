"""A shape key's value or a custom property as one kind of thing, and the drivers that tie one to another."""

import math
import re
from dataclasses import dataclass
from typing import cast

import bpy
from bpy.types import ID, DriverVariable, FCurve, Key, ShapeKey

from .actions import animation_of, split_key_path

_LAST_STEP = re.compile(r'(.*?)(\.value|\["(?:[^"\\]|\\.)*"\])')
_NUMBER = r"-?\d*\.?\d+"
_PROBES = (0.0, 0.25, 0.5, 1.0)  # Where a driver's curve must be one straight line through zero.


@dataclass(frozen=True)
class Slider:
    owner: ID
    path: str

    @property
    def key(self) -> ShapeKey | None:
        """The shape key, unless this is a custom property."""
        split = split_key_path(self.path)
        return cast(Key, self.owner).key_blocks[split[0]] if split else None

    @property
    def name(self) -> str:
        return self.key.name if self.key else bpy.utils.unescape_identifier(self.path[self.path.rindex('["') + 2 : -2])

    @property
    def driver(self) -> FCurve | None:
        """The driver that overrides its keyframes, if one does."""
        animation = animation_of(self.owner)
        curve = animation.drivers.find(self.path) if animation else None
        return curve if curve and not curve.mute else None


def slider_at(owner: ID | None, path: str) -> Slider | None:
    """The shape key's value or fractional custom property at a path, which may lead through other data-blocks."""
    match = _LAST_STEP.fullmatch(path)
    if not owner or not match:
        return None
    try:
        holder, value = owner.path_resolve(match[1]) if match[1] else owner, owner.path_resolve(path)
    except ValueError:
        return None
    if not isinstance(value, float) or (match[2] == ".value") != isinstance(holder, ShapeKey):
        return None
    return Slider(cast(ID, holder.id_data), ("" if isinstance(holder, ID) else holder.path_from_id()) + match[2])


def read_by(curve: FCurve) -> list[Slider]:
    """The sliders that a driver reads."""
    return [slider for variable in curve.driver.variables if (slider := _variable_slider(variable))]


def origin(slider: Slider) -> tuple[Slider, float] | None:
    """The undriven slider that this one follows, which may be itself, and the factor from that one to this.

    None if a driver on the way does more than multiply one slider by a number.
    """
    passed, factor = {slider}, 1.0
    while curve := slider.driver:
        sources, gain = read_by(curve), _gain(curve)
        if not gain or len(sources) != 1 or sources[0] in passed:
            return None
        slider, factor = sources[0], factor * gain
        passed.add(slider)
    return slider, factor


def copied_by(curve: FCurve) -> Slider | None:
    """The slider whose value a driver passes on unchanged, whatever that value is."""
    straight = all(  # Blender gives a new driver such a modifier.
        isinstance(each, bpy.types.FModifierGenerator) and each.poly_order == 1 and not each.use_restricted_range
        for each in curve.modifiers
    )
    plain = curve.is_valid and straight and not curve.keyframe_points and _gain(curve) == 1
    return next(iter(read_by(curve)), None) if plain else None


def _variable_slider(variable: DriverVariable) -> Slider | None:
    target = variable.targets[0]
    return slider_at(target.id, target.data_path) if variable.type == "SINGLE_PROP" else None


def _gain(curve: FCurve) -> float | None:
    """The number that a driver multiplies its one variable by, if that is all it does. No expression is run."""
    driver = curve.driver
    if len(driver.variables) != 1:
        return None
    gain = 1.0
    if driver.type == "SCRIPTED":
        pattern = rf"(?:({_NUMBER})\*|(-))?{re.escape(driver.variables[0].name)}(?:\*({_NUMBER}))?"
        if not (match := re.fullmatch(pattern, driver.expression.replace(" ", ""))):
            return None
        gain = float(match[1] or 1) * float(match[3] or 1) * (-1 if match[2] else 1)
    if not curve.keyframe_points and not curve.modifiers:
        return gain
    slope = curve.evaluate(1)
    straight = all(math.isclose(curve.evaluate(x), slope * x, abs_tol=1e-3) for x in _PROBES)
    return gain * slope if straight else None
