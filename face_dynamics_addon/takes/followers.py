"""While a take is corrected, drivers make the keys of lashes, brows and teeth follow the face's sliders."""

from dataclasses import replace

import numpy as np
from bpy.types import FCurve, Object, Scene

from ...core.channels import STILL
from ...core.skin.roles import Part, part_of
from ..retarget.binding import bind
from ..retarget.routing import note
from ..scene.animation import actions
from ..scene.animation.actions import CurvePath
from ..scene.animation.playback import Playback, read_value, write_values
from ..scene.animation.tracks import Track
from ..scene.character import character_meshes, existing_keys, key_names, keys_of
from ..scene.mesh import shape_keys
from ..scene.sliders import Slider, read_by, upstream
from .animated import AnimatedID

_VARIABLE = "face_dynamics_correction"


def drive_keys(face: Object, scene: Scene, reach: tuple[int, int]) -> list[str]:
    """Drive each key that has the name or the channels of one of the face's, unless it is animated differently.

    `reach` is the range of frames in which they are compared. Returns notes for the user.
    """
    playback, frames, links = Playback(scene), np.arange(reach[0], reach[1] + 1.0), bind(face).routing.direct
    leaders = _sliders(face)
    by_name = {each.name: each for each in leaders}
    by_channels = {frozenset(links[each].items()): each for each in reversed(leaders) if each in links}
    read = {each for leader in leaders for each in upstream(leader)}
    pairs, apart = [], []
    for obj in _meshes(face):
        for slider in (each for each in _sliders(obj) if not shape_keys.driver_of(obj, each.name) and each not in read):
            if leader := by_name.get(slider.name) or by_channels.get(frozenset(links.get(slider, {}).items())):
                own, led = (playback.evaluate(each.owner, each.path, 0, frames) for each in (slider, leader))
                related = slider in links or np.ptp(led) > STILL or part_of(slider.name) is not Part.UNKNOWN
                if np.abs(own - led.clip(*slider.limits)).max() > STILL:
                    apart += [f"{obj.name}: {slider.name}"] if np.ptp(own) > STILL else []
                elif related:  # "Key 1" on a shirt is not the face's "Key 1".
                    pairs.append((obj, slider, leader))
    for obj, slider, leader in pairs:
        shape_keys.drive(face, obj, slider.name, _VARIABLE)
        (variable,) = slider.driver.driver.variables
        variable.targets[0].data_path = f"data.shape_keys.{leader.path}"
    linked = (obj.name for obj, _, _ in pairs if shape_keys.library_of(obj))
    return [
        *note("These keys have animation of their own, so they do not follow the face's corrections: {}.", apart),
        *note("Without Face Dynamics, these linked meshes follow the corrections only in a bake: {}.", linked),
    ]


def may_be_lost(face: Object) -> bool:
    """Whether a linked mesh has none of our drivers. Blender does not save those that are added to an override."""
    return any(shape_keys.library_of(obj) and not _drivers(obj) for obj in _meshes(face))


def disconnect(face: Object) -> None:
    """Remove the drivers. The keys' own curves play again, and those without any stay where the face's are."""
    for obj in _meshes(face):
        keys, values = existing_keys(obj), dict[CurvePath, float]()
        for curve in _drivers(obj):
            for leader in read_by(curve):
                values[curve.data_path, 0] = read_value(leader.owner, leader.channel)
            actions.animation_of(keys).drivers.remove(curve)
        write_values(keys, values)


def with_followers(face: Object, tracks: dict[AnimatedID, list[Track]]) -> dict[AnimatedID, list[Track]]:
    """A new take's tracks, with one for each key that was given none because one of our drivers moves it now."""
    led = {Slider(each.owner, each.path, each.index): each for group in tracks.values() for each in group}
    more = dict(tracks)
    for obj in _meshes(face):
        animated, keys = AnimatedID(obj, "KEYS"), existing_keys(obj)
        pairs = ((curve.data_path, leader) for curve in _drivers(obj) for leader in read_by(curve))
        if copies := [replace(led[leader], owner=keys, path=path) for path, leader in pairs if leader in led]:
            more[animated] = [*tracks.get(animated, ()), *copies]
    return more


def _meshes(face: Object) -> list[Object]:
    """One object for each of the character's other meshes that has keys."""
    found = (obj for obj in character_meshes(face) if not obj.library and shape_keys.takes_relative_keys(obj))
    return list({keys: obj for obj in reversed(list(found)) if (keys := keys_of(obj))}.values())


def _sliders(obj: Object) -> list[Slider]:
    return [Slider(existing_keys(obj), actions.value_path(name)) for name in key_names(obj)]


def _drivers(obj: Object) -> list[FCurve]:
    return [curve for curve in actions.drivers(keys_of(obj)) if _VARIABLE in curve.driver.variables]
