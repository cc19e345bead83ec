"""Which keys of a character get a curve in a bake. Teeth, brows and lashes follow the keys they share with the face."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.channels import STILL
from ...core.skin.roles import Part, part_of
from ..scene.character import character_meshes, key_names
from ..scene.mesh import shape_keys
from ..scene.mesh.shape_keys import slider_ranges

Curves = dict[str, Floats]
"""The value (F,) of each key at each frame."""

_ZERO = np.zeros(1)  # the source of a soft key that is newer than the samples


def key_sharing_meshes(face: Object) -> list[Object]:
    """The character's other meshes that share a key with the face."""
    names = set(key_names(face))
    sharing = (obj for obj in character_meshes(face) if names.intersection(key_names(obj)))
    return list(filter(shape_keys.takes_relative_keys, sharing))


def by_name(obj: Object, values: Floats) -> Curves:
    """Values (F, K) of all of a mesh's keys, by name."""
    return dict(zip(key_names(obj), values.T, strict=True))


def bake_curves(
    face: Object, simulated: Curves, source: dict[Object, Curves]
) -> tuple[dict[Object, Curves], dict[Object, dict[str, float]]]:
    """For each mesh: the curves of the keys that move, and the values of those that stay as the source holds them."""
    moved = {name: values for name, values in simulated.items() if _differ(values, source[face].get(name, _ZERO)[:1])}
    curves = {face: moved}
    for obj in key_sharing_meshes(face):
        curves[obj] = {}
        for name, (least, greatest) in zip(key_names(obj), slider_ranges(obj), strict=True):
            own = source.get(obj, {}).get(name, _ZERO)
            values = _follow(name, own, source[face].get(name, _ZERO), moved[name]) if name in moved else own
            if _differ(values, own[:1]):
                curves[obj][name] = np.clip(values, least, greatest)
    held = {
        obj: {name: float(values[0]) for name, values in sliders.items() if name not in curves[obj]}
        for obj, sliders in source.items()
        if obj in curves
    }
    return curves, held


def _follow(name: str, own: Floats, aim: Floats, simulated: Floats) -> Floats:
    """The curve of another mesh's key, from its own source, and the source and the result of the face's key."""
    if not _differ(own, aim):
        return simulated
    if part_of(name) is Part.UNKNOWN:  # "Key 1" on a shirt is not the face's "Key 1".
        return own
    return own + simulated - aim if _differ(own, own[:1]) else simulated


def _differ(values: Floats, others: Floats) -> bool:
    return bool(np.abs(values - others).max() > STILL)
