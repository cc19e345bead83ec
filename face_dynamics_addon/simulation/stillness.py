"""Whether anything in a scene is animated. Only a scene in which nothing is gets the preview of muscles."""

import re
from collections import defaultdict

import bpy
import numpy as np
from bpy.types import ID, Collection, FCurve, Object, Scene

from ...core.channels import STILL
from ..bakes.bake_record import source_of
from ..properties.analysis import analysed_face, is_analysis
from ..scene.animation import actions, nla
from ..scene.animation.stepping import needs_own_scene
from ..scene.character import keys_of

_CACHES = {"MESH_CACHE", "MESH_SEQUENCE_CACHE", "TRANSFORM_CACHE"}
_FRAME = re.compile(r"\bframe(_current)?\b")


def is_still(scene: Scene) -> bool:
    """Whether no curve, strip, driver, cache or rigid body changes anything over time. A held pose is still.

    Bakes and heat maps are results, and do not count.
    """
    contents = _contents(scene)
    objects = [each for each in contents if isinstance(each, Object)]
    sources = {keys_of(obj): source_of(obj) for obj in objects if keys_of(obj)}
    for owner in contents:
        source = sources.get(owner) if isinstance(owner, bpy.types.Key) else None
        active, tracks = (source.bag, source.tracks) if source else (actions.playing(owner), nla.live_tracks(owner))
        strips = nla.playing_strips(tracks)
        bags = (active, *map(actions.bag_of, strips))
        if any(_varies(curve) for bag in bags for curve in actions.live_curves(bag).values()):
            return False
        if len({strip.frame_start for strip in strips}) > 1:  # One pose follows another.
            return False
    drivers = (curve.driver for owner in contents for curve in actions.drivers(owner) if not curve.mute)
    return not (
        any(driver.type == "SCRIPTED" and _FRAME.search(driver.expression) for driver in drivers)
        or any(each.type in _CACHES for obj in objects for each in (*obj.modifiers, *obj.constraints))
        or needs_own_scene(contents)
    )


def _varies(curve: FCurve) -> bool:
    values = actions.read_points(curve)[:, 1]
    return any(each.type != "CYCLES" for each in curve.modifiers) or bool(len(values) and np.ptp(values) > STILL)


def _is_heat_map(data: ID) -> bool:
    return bool(analysed_face(data)) if isinstance(data, Object) else isinstance(data, Collection) and is_analysis(data)


def _contents(scene: Scene) -> set[ID]:
    """The scene and all that it uses at any remove, with their node trees, other than heat maps."""
    uses: defaultdict[ID, set[ID]] = defaultdict(set)
    for used, users in bpy.data.user_map().items():
        if not _is_heat_map(used):
            for user in users:
                uses[user].add(used)
    found = newest = set[ID]([scene])
    while newest:
        newest = {used for user in newest for used in uses[user]} - found
        found = found | newest
    return found | {tree for each in found if (tree := getattr(each, "node_tree", None))}
