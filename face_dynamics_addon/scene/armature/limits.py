"""The ranges that Limit constraints give a control's own channels."""

from typing import Any

import numpy as np

from ....core.arrays import Floats
from .joints import Joint


def local_limits(joint: Joint, kind: str) -> Floats:
    """(2, 3): the least and greatest location, rotation or scale on each axis. Other spaces are left to Blender."""
    limits = np.array([[-np.inf] * 3, [np.inf] * 3])
    spaces = {"LOCAL"} if joint.bone or joint.owner.parent else {"LOCAL", "WORLD"}
    for each in (each for each in joint.part.constraints if each.type == f"LIMIT_{kind.upper()}"):
        if each.enabled and each.influence > 0 and each.owner_space in spaces:
            limits[0] = np.maximum(limits[0], _bounds(each, "min", -np.inf))
            limits[1] = np.minimum(limits[1], _bounds(each, "max", np.inf))
    return limits


def _bounds(constraint: Any, end: str, otherwise: float) -> list[float]:
    switch = "limit" if constraint.type == "LIMIT_ROTATION" else end
    return [getattr(constraint, f"{end}_{x}") if getattr(constraint, f"use_{switch}_{x}") else otherwise for x in "xyz"]
