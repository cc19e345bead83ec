"""A skeleton for an engine, in which each bone is a translation, a rotation and a scale away from its parent."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..arrays import Floats

ROOT = ""
"""In place of a bone's name: the armature itself."""

_MOST_SHEAR = 1e-3  # the cosine between two axes: 0.1 mm at 10 cm from the bone
_TINY = 1e-8  # stands in for a scale of 0


def relative(parent: Floats, child: Floats) -> Floats:
    """(F, 4, 4): the child's matrices (F, 4, 4) in the space of the parent's."""
    parent = parent.astype(float)
    parent[np.linalg.det(parent) == 0, :3, :3] += _TINY * np.eye(3)
    return np.linalg.solve(parent, child)


def engine_skeleton(parents: Mapping[str, str], wanted: Sequence[str], poses: Mapping[str, Floats]) -> dict[str, str]:
    """The parent of each bone to export, given the rig's own parents and poses (F, 4, 4) in the armature's space.

    A wanted bone hangs from the nearest wanted one above it that does not shear it, since no file can hold a shear.
    If there is none, and the rig's own parent would do, that is exported too.
    """
    bones, chosen = list(wanted), dict[str, str]()

    def holds(parent: str, bone: str) -> bool:
        if parent == bone or bone in ancestors(chosen, parent):
            return False
        return _shear(relative(poses[parent], poses[bone]) if parent else poses[bone]) <= _MOST_SHEAR

    for bone in bones:  # The list grows as it is walked.
        # Rigify hangs DEF- bones from ORG- bones, most of which have a DEF- twin.
        above = (name for each in ancestors(parents, bone) for name in (each, each.replace("ORG-", "DEF-", 1)))
        options = [*(name for name in above if name in bones), ROOT, parents[bone]]
        fallback = parents[bone] if parents[bone] in bones and bone not in ancestors(chosen, parents[bone]) else ROOT
        chosen[bone] = next((parent for parent in options if holds(parent, bone)), fallback)
        if chosen[bone] not in (ROOT, *bones):
            bones.append(chosen[bone])
    return chosen


def ancestors(parents: Mapping[str, str], bone: str) -> Iterator[str]:
    """The bones above one, nearest first."""
    while bone := parents.get(bone, ROOT):
        yield bone


def _shear(matrices: Floats) -> float:
    axes = matrices[:, :3, :3] / np.maximum(np.linalg.norm(matrices[:, :3, :3], axis=1, keepdims=True), _TINY)
    return float(np.abs((axes * np.roll(axes, 1, axis=2)).sum(axis=1)).max())
