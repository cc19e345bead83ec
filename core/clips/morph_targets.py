"""Morph targets for a mesh's shape keys, with weights that an engine may clamp to 0..1."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..arrays import Floats
from ..phrases import numbered

_NEGLIGIBLE = 1e-5  # of a weight
_LONGEST_STEM = 48  # bytes of a key's name, which with an ending fit in Blender's 63


class Origin(Enum):
    RIG = auto()
    MUSCLE = auto()
    SOFT = auto()


@dataclass(frozen=True, eq=False)
class Key:
    """A shape key with the offsets (N, 3) that it had while a clip played."""

    name: str
    offsets: Floats
    slider_range: tuple[float, float]
    origin: Origin


@dataclass(frozen=True, eq=False)
class MorphTarget:
    """A key's offsets times `scale`, with weights (F,)."""

    name: str
    key: Key
    scale: float
    weights: Floats


def morph_targets(played: Sequence[tuple[Key, Floats]], clamp_safe: bool) -> list[MorphTarget]:
    """Targets that add up to the keys at their weights (F,). Muscles and soft keys that stay at 0 get none.

    If `clamp_safe`, every weight lies in 0..1, and further targets at the end of the list carry the rest. They are
    scaled by the slider's range, so that they have the same shape in every file of a character.
    """
    own, further = [], []
    for key, weights in played:
        if key.origin is not Origin.RIG and np.abs(weights).max() <= _NEGLIGIBLE:
            continue
        if not clamp_safe:
            own.append((key.name, key, 1.0, weights))
            continue
        least, greatest = min(key.slider_range[0], weights.min()), max(key.slider_range[1], weights.max())
        reach = max(greatest, 1) if key.origin is Origin.SOFT else 1
        if key.origin is not Origin.SOFT or weights.max() > _NEGLIGIBLE:
            own.append((key.name, key, reach, weights / reach))
        stem = key.name.encode()[:_LONGEST_STEM].decode(errors="ignore")
        if weights.min() < -_NEGLIGIBLE:
            further.append((f"{stem}_below", key, least, weights / least))
        if weights.max() > reach + _NEGLIGIBLE:
            further.append((f"{stem}_above", key, greatest - reach, (weights - reach) / (greatest - reach)))

    targets: dict[str, MorphTarget] = {}
    for wanted, key, scale, weights in own + further:
        name = next(name for name in numbered(wanted) if name not in targets)
        targets[name] = MorphTarget(name, key, float(scale), weights.clip(0, 1) if clamp_safe else weights)
    return list(targets.values())


def would_be_clamped(target: MorphTarget) -> bool:
    """Whether any of the target's weights lies outside 0..1."""
    return bool(target.weights.min() < -_NEGLIGIBLE or target.weights.max() > 1 + _NEGLIGIBLE)
