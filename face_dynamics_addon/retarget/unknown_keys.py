"""Which shape keys have names that tell nothing, or are plainly wrong. It is quick, and needs no SciPy."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ...core.channels import CHANNELS, region_of
from ...core.geometry.orientation import moved
from ...core.retarget.links import Link
from ...core.retarget.matching import match_names
from ...core.skin.roles import Part, part_of
from ..face.muscle_records import muscle_names
from ..scene.animation.playback import animated_channels
from ..scene.character import mesh_of
from ..scene.sliders import upstream
from .linking import listed_links, offered_links
from .rig import FaceRig

_FEWEST_VERTICES = 300  # of a mesh with a human face
_FEW_CHANNELS = 8  # Names that link fewer are of no scheme that we know.
_WIDEST_KEY = 0.4  # metres on a real figure. A key that moves more shapes the body.
_ASTRAY = 0.25  # A key is astray within this share of the way from the other half of the face to its own.


def needs_shapes(rig: FaceRig, named: Sequence[Link]) -> bool:
    """Whether the links by name leave enough in doubt to fit the face model, which takes seconds."""
    if len(mesh_of(rig.face).vertices) < _FEWEST_VERTICES:
        return False
    linked, left = {link.channel for link in named}, unnamed(expression_keys(rig), named)
    if len(linked) >= _FEW_CHANNELS:
        left = [name for name in left if part_of(name) is Part.UNKNOWN]
        if not 0 < sum(name not in linked for name in CHANNELS if name != "tongueOut") <= 2 * len(left):
            left = []
    return bool(plausible(rig, left)) or _some_are_astray(rig, named)


def expression_keys(rig: FaceRig) -> list[str]:
    """The keys of the meshes that show, but for muscles and those that are named as something else."""
    names, muscles = (name for obj in rig.meshes for name in rig.keys.get(obj, ())), muscle_names(rig.face)
    return [x for x in dict.fromkeys(names) if x not in muscles and part_of(x) not in {Part.CORRECTIVE, Part.BODY}]


def unnamed(names: list[str], named: Sequence[Link]) -> list[str]:
    """Those of the names that are in no link, and that no scheme knows."""
    used = {link.target for link in named}
    return [name for name in names if name not in used and not match_names([name])]


def plausible(rig: FaceRig, names: list[str]) -> list[str]:
    """Those of the keys that may be expressions, and that the user has not linked.

    One that is left turned up gives the character its looks, and one that follows other keys is a corrective.
    """
    if not names:
        return []
    offered = {link.target for link in offered_links(rig.face)}
    by_hand = {link.target for link in listed_links(rig.face)} - offered

    def may_be(name: str) -> bool:
        slider = rig.key_sliders(name)[0]
        if name in by_hand or any(each.key and not rig.is_on_slider_mesh(each) for each in upstream(slider)):
            return False
        is_up = slider.key and slider.key.value and name not in offered
        if not rig.movement(name) or (is_up and slider.channel not in animated_channels(slider.owner)):
            return False
        places = np.vstack([points[moved(offsets)] for points, offsets in rig.moved_points(name)])
        return bool(len(places) and np.ptp(places, axis=0).max() < _WIDEST_KEY * rig.skeleton.orientation.metre)

    return list(filter(may_be, names))


def _some_are_astray(rig: FaceRig, named: Sequence[Link]) -> bool:
    """Whether a key that is named for the mouth lies among the eyes' and brows', or the other way round."""
    halves: tuple[list[Floats], list[Floats]] = [], []
    for link in named:
        if (region := region_of(link.channel)) != "CHEEKS" and (movement := rig.movement(link.target)):
            halves[region != "MOUTH"].append(movement.position)
    if min(map(len, halves)) < _FEW_CHANNELS:
        return False
    mouth, eyes = (np.mean(half, axis=0) for half in halves)
    lower, upper = ((np.array(half) - mouth) @ (eyes - mouth) for half in halves)
    span = float((eyes - mouth) @ (eyes - mouth))
    return bool(lower.max() > (1 - _ASTRAY) * span or upper.min() < _ASTRAY * span)
