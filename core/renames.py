"""Recognising shape keys and bones that were renamed, by their shapes and curves. Blender gives them no id."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from .arrays import Floats

SAME_SHAPE = 1e-3
"""The relative distance within which two signatures differ by rounding alone."""
SIMILAR_SHAPE = 0.3
"""The relative distance within which a key counts as touched up. Unrelated keys lie about 1.4 apart."""

_AFFINE = 0.05  # Points were remodelled if an affine map leaves more than this share of their motion.


@dataclass(frozen=True, eq=False)
class Signature:
    """What identifies a shape key or a bone, other than its name."""

    shape: Floats | None
    """(R, 4): homogeneous points or vectors, which transform as the mesh does. None if it is empty or unknown."""
    mark: str = ""
    """The fingerprint of the curve that it plays, which Blender renames along with it, or other distinctive text."""


def fit_transform(before: Floats, after: Floats) -> Floats:
    """(4, 4): the affine map that takes points (P, 3) to as many others, or the identity if there is none."""
    matrix = np.eye(4)
    if len(before) and before.shape == after.shape:
        start, end = before.mean(axis=0), after.mean(axis=0)
        matrix[:3, :3] += np.linalg.lstsq(before - start, (after - end) - (before - start), rcond=1e-5)[0].T
        matrix[:3, 3] = end - matrix[:3, :3] @ start
        residuals = before @ matrix[:3, :3].T + matrix[:3, 3] - after
        if np.linalg.norm(residuals) > _AFFINE * np.linalg.norm(after - before):
            return np.eye(4)
    return matrix


def find_renames(
    before: Mapping[str, Signature],
    after: Mapping[str, Signature],
    transform: Floats,
    animated: Collection[str] = (),
    tolerance: float = SIMILAR_SHAPE,
) -> dict[str, str]:
    """Old name to new name. What cannot be recognised is left out, and so counts as deleted or added.

    `transform` (4, 4) may have been applied to the shapes in between. `animated` holds the names that playing curves
    have now: had one of those been renamed, its curve would have gone with it.
    """

    def distance(old: str, new: str) -> float:
        return _distance(before[old].shape, after[new].shape, transform)

    def same_shape(old: str, new: str) -> bool:
        return distance(old, new) < SAME_SHAPE

    def same_mark(old: str, new: str) -> bool:
        return bool(before[old].mark) and before[old].mark == after[new].mark

    def left_its_curve(old: str) -> bool:
        return old in animated and old not in after

    def unchanged(name: str) -> bool:
        shapeless = before[name].shape is None or after[name].shape is None
        return same_shape(name, name) or (shapeless and before[name].mark == after[name].mark)

    kept = {name for name in before if name in after and unchanged(name)}
    olds, news = ([name for name in names if name not in kept] for names in (before, after))
    tests: list[tuple[Callable[[str, str], bool], bool]] = [  # the strongest first, and whether order may break a tie
        (lambda old, new: same_mark(old, new) and same_shape(old, new), True),
        (same_shape, True),
        (lambda old, new: same_mark(old, new) and not left_its_curve(old), False),
        (lambda old, new: distance(old, new) < tolerance and not left_its_curve(old), False),
    ]
    found: dict[str, str] = {}
    for test, in_order in tests:
        taken = set(found.values())
        rest = [new for new in news if new not in taken]
        found |= _pair(
            {old: tuple(new for new in rest if test(old, new)) for old in olds if old not in found}, in_order
        )
    found = {old: new for old, new in found.items() if old != new}

    # A name that is still in use keeps its meaning, unless another has taken it or the curve has left it. Otherwise
    # the user has copied a shape or keyframes.
    def is_copy(old: str, new: str) -> bool:
        return old in after and old not in found.values() and (new in before or not same_mark(old, new))

    while copies := [old for old, new in found.items() if is_copy(old, new)]:
        del found[copies[0]]
    return found


def moved_together(before: Mapping[str, Signature], after: Mapping[str, Signature], transform: Floats) -> bool:
    """Whether shapes that kept their names went through the transform (4, 4). In Edit Mode, keys' offsets do not."""
    pairs = ((item.shape, after[name].shape) for name, item in before.items() if name in after)
    return any(old is not None and _distance(old @ transform.T, new, np.eye(4)) < SAME_SHAPE for old, new in pairs)


def _distance(before: Floats | None, after: Floats | None, transform: Floats) -> float:
    """Relative to their size, with or without the transform. Rows that only one of them has are left out."""
    if before is None or after is None:
        return np.inf
    before, after = before[: len(after)], after[: len(before), :3]
    gap = min(np.linalg.norm(rows[:, :3] - after) for rows in (before, before @ transform.T))
    return float(gap / max(float(np.linalg.norm(after)), 1e-30))


def _pair(candidates: Mapping[str, tuple[str, ...]], in_order: bool) -> dict[str, str]:
    """The pairs that are unambiguous. With `in_order`, as many identical old ones as new ones are paired in order."""
    groups, claims = defaultdict(list), defaultdict(set)
    for old, news in candidates.items():
        groups[news].append(old)
        for new in news:
            claims[new].add(news)
    pairs: dict[str, str] = {}
    for news, olds in groups.items():
        if len(olds) == len(news) and (in_order or len(olds) == 1) and all(len(claims[new]) == 1 for new in news):
            pairs |= zip(olds, news, strict=True)
    return pairs
