"""What the shapes of a rig's keys say about their sides, which their names can get wrong.

Everything is in the world at rest, where characters customarily face -Y with their left towards +X.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..channels import CHANNELS, opposite
from .links import Link

_SIDEWAYS = ("jawLeft", "mouthLeft")  # These move towards their side. The other pairs lie on theirs.
_PLACED = tuple(name for name in CHANNELS if name.endswith("Left") and name not in _SIDEWAYS)
_ALIGNED = 0.7  # The cosine above which two directions agree.
_APART = 0.03  # Keys closer than this share of the widest pair have no sides: each may move both eyes.
_FEWEST_PAIRS = 3  # With fewer pairs of keys than this, the names are trusted.
_EYEBALL_TRAVEL = 0.065  # A turning eye's front travels more than this share of the gap between the eyes; lids less.


@dataclass(frozen=True)
class Movement:
    """A summary of a key: means (3,) over its vertices, each weighted by the square of how far it moves."""

    position: Floats
    offset: Floats
    normal: Floats


def movement(surface: Floats, offsets: Floats, matrix: Floats, noise: float) -> Movement | None:
    """From a mesh's points above its normals (6, N), a key's offsets (N, 3), and its world matrix (4, 4).

    None if nothing moves further than `noise`.
    """
    shares = np.square(offsets) @ np.ones(3, offsets.dtype)
    if not noise**2 < shares.max(initial=0) < np.inf:
        return None
    means = np.concatenate([surface @ shares, shares @ offsets]).reshape(3, 3) / shares.sum()
    position, normal, offset = means @ matrix[:3, :3].T
    return Movement(position + matrix[:3, 3], offset, normal)


def correct_sides(links: Sequence[Link], movements: Mapping[str, Movement]) -> list[Link]:
    """The links, with the two channels of a pair exchanged wherever their keys plainly belong to the other side."""
    moving = ((link, movements[link.target]) for link in links if link.target in movements)
    shown = {link.channel: Movement(each.position, link.weight * each.offset, each.normal) for link, each in moving}
    paired = {name for name in shown if opposite(name) in shown}
    gaps = {name: shown[name].position - shown[opposite(name)].position for name in _PLACED if name in paired}
    widths = {name: math.hypot(*gap) for name, gap in gaps.items()}
    least = _APART * max(widths.values(), default=0)
    directions = {name: gaps[name] / width for name, width in widths.items() if width > least}
    if len(directions) < _FEWEST_PAIRS:
        return list(links)
    left = _unit(np.sum(list(directions.values()), axis=0))
    if _named_as_seen(left, shown):
        left = -left
    wrong = {name for name, direction in directions.items() if direction @ left < -_ALIGNED}
    for name in paired.intersection(_SIDEWAYS):
        to_left, to_right = (_unit(shown[side].offset) @ left for side in (name, opposite(name)))
        if to_left < -_ALIGNED / 2 and to_right > _ALIGNED / 2:  # Lips that slide also wrap round the teeth.
            wrong.add(name)
    wrong |= {opposite(name) for name in wrong}
    return [replace(link, channel=opposite(link.channel)) if link.channel in wrong else link for link in links]


def leftwards(lids: Sequence[Movement], mouth: Movement | None) -> Floats:
    """(3,): the character's left, from keys that close its lids and one of its mouth. +X if they do not tell."""
    forward = np.mean([each.normal for each in lids], axis=0)
    rise = np.mean([each.position - mouth.position if mouth else -each.offset for each in lids], axis=0)
    left = np.cross(_unit(rise), _unit(forward))
    return _unit(left) if np.linalg.norm(left) > _ALIGNED / 2 else np.eye(3)[0]


def turns_eyeballs(moved: Sequence[tuple[Floats, Floats]]) -> bool:
    """Whether both eyes' keys for looking sideways, as points (n, 3) and offsets (n, 3), move more than the lids."""
    if not any(len(points) for points, _ in moved):
        return False
    points, offsets = (np.concatenate(parts) for parts in zip(*moved, strict=True))
    _, spreads, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    gap = 2 * spreads[0] / np.sqrt(len(points))
    return bool(np.abs(offsets @ axes[0]).max() > _EYEBALL_TRAVEL * gap)


def _named_as_seen(left: Floats, shown: Mapping[str, Movement]) -> bool:
    """Whether Left means the viewer's left throughout. The way the rig stands and its normals must both say so."""
    upper = [motion for name, motion in shown.items() if name.startswith(("brow", "eyeBlink"))]
    lower = [motion for name, motion in shown.items() if name.startswith(("mouth", "jaw"))]
    if not upper or not lower or left[0] > -_ALIGNED:
        return False
    up = np.mean([motion.position for motion in upper], axis=0) - np.mean([motion.position for motion in lower], axis=0)
    forward = np.sum([motion.normal for motion in upper], axis=0)
    return bool(_unit(np.cross(up, forward)) @ left < -_ALIGNED)


def _unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or 1)
