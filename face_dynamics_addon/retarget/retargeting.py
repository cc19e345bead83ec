"""A take's channels as tracks for a face's rig, and back."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import compress

import numpy as np
from bpy.types import Object, ShapeKey

from ...core.arrays import Floats
from ...core.channels import CHANNELS, INDEX
from ...core.errors import FaceDynamicsError
from ...core.phrases import listing
from ...core.retarget.links import Factors, Link, unmix
from ...core.retarget.sides import turns_eyeballs
from ...core.takes.gaze import IS_GAZE
from ..scene.animation.tracks import Base, Track
from ..scene.sliders import Slider, controls_of, copied_by, is_broken
from . import head_and_eyes, jaw
from .evaluation import moves_meshes
from .linking import links_of, no_match, one_way_keys, refresh
from .rig import FaceRig
from .routing import RigControls, Routing


@dataclass(frozen=True)
class Retargeted:
    tracks: list[Track]
    matched: tuple[str, ...]
    """The measured channels that move the evaluated character."""
    left: tuple[str, ...]
    """The measured channels that have no target, or only targets that move nothing."""
    notes: list[str]


def channel_tracks(face: Object, weights: Floats, frames: Floats, base: Base, sparing: bool = False) -> Retargeted:
    """Tracks for channel weights (S, 52) at frames (S,), on every mesh of the character. Nothing is changed.

    If `sparing`, the other meshes' empty keys get no track.
    """
    rig = FaceRig(face)
    measured = _measured(weights)
    links = links_of(rig)
    wanted = {link.target for link in links if link.channel in measured}
    links = [link for link in links if link.target in wanted]
    routing = Routing(rig, links)
    with _both_ways(one_way_keys(rig)) as widened:  # as `remember_mapping` will leave them
        controls = RigControls(rig, routing, frames, base)
        written = measured & controls.channels
        matched = _moving(rig, routing, controls, written, frames[0])
        keyed = [link for link in links if link.channel in written and rig.has(link)]
        notes = _unwritten(routing, controls) + _unseen(rig, keyed, matched)
    gaze_alone = all(IS_GAZE[INDEX[channel]] for channel in measured)
    if measured and not written and not (gaze_alone and head_and_eyes.eye_joints(face)):
        cause = f'The take moves nothing on "{face.name}". {" ".join(notes)}'
        raise FaceDynamicsError(cause) if notes else no_match(face)

    tracks = controls.tracks(weights, frames)
    tracks = [each for each in tracks if not (sparing and rig.is_idle(Slider(each.owner, each.path, each.index)))]
    notes += _note("These shape keys have to move both ways, so their Range Min is now -1: {}.", widened)
    return Retargeted(tracks, tuple(sorted(matched)), tuple(sorted(measured - matched)), notes)


def read_channels(face: Object, frames: Floats, evaluate: Base, base: Base | None = None) -> Floats:
    """(S, 52): the channels that the rig plays; NaN for those with no target. A jaw bone is read against `base`."""
    rig = FaceRig(face)
    routing = Routing(rig, links_of(rig))
    leading = {slider: factors for slider, factors in routing.driven.items() if slider not in routing.followers}
    controls = _read_sliders(routing.direct | leading, frames, evaluate)
    if base:
        for joint, factors in routing.jaws.items():
            controls += jaw.read_jaw(face, joint, factors, frames, evaluate, base)
    weights = unmix(controls, len(frames))
    unread = set(CHANNELS) - _measured(weights)
    driven = {slider: factors for slider, factors in routing.driven.items() if unread.intersection(factors)}
    return np.where(np.isnan(weights), unmix(_read_sliders(driven, frames, evaluate), len(frames)), weights)


def joint_channels(face: Object) -> set[str]:
    """The channels that may be played on a bone or an object: the jaw, or a control that a driver reads."""
    rig = FaceRig(face)
    routing = Routing(rig, links_of(rig))
    steered = (factors for slider, factors in routing.driven.items() if any(each.joint for each in controls_of(slider)))
    return set[str]().union(*routing.jaws.values(), *steered)


def remember_mapping(face: Object) -> None:
    """Store the links in force as the face's editable list, and let the keys that they take below 0 go there.

    A face that is linked from another file is left alone.
    """
    if not face.library:
        refresh(face)
        for key in one_way_keys(FaceRig(face)):
            key.slider_min = -1


def gaze_keys_turn_eyeballs(face: Object) -> bool:
    """Whether what gaze is linked to moves the eyeballs, and not just the lids. Properties in use are taken to."""
    rig = FaceRig(face)
    sideways = [link for link in links_of(rig) if link.channel.startswith("eyeLookOut") and link.weight]
    if any(link.kind == "PROPERTY" and rig.is_read(link) for link in sideways):
        return True
    if turns_eyeballs([moved for link in sideways for moved in rig.moved_points(link.target)]):
        return True
    return bool(sideways) and rig.drives(sideways, head_and_eyes.eye_joints(face))


@contextmanager
def _both_ways(keys: list[ShapeKey]) -> Iterator[list[str]]:
    """Let the keys go down to -1 inside the block, which is given their names."""
    with ExitStack() as afterwards:
        for key in keys:
            afterwards.callback(setattr, key, "slider_min", key.slider_min)
            key.slider_min = -1
        yield [key.name for key in keys]


def _moving(rig: FaceRig, routing: Routing, controls: RigControls, written: set[str], frame: float) -> set[str]:
    """The channels that move the evaluated character. Only those that no plain shape key vouches for are tried.

    Each is tried alone and, since some act only with another, on top of half of all the rest.
    """
    copies = {each for each in routing.followers if each.driver and copied_by(each.driver) in routing.direct}
    sure = routing.direct | {each: routing.driven[each] for each in (*copies, *controls.answering)}
    moving: set[str] = set()
    for slider, factors in sure.items():
        moving.update(
            name for name, weight in factors.items() if name not in moving and rig.plainly_shows(slider, weight)
        )
    moving &= written
    for others in (0, 0.5) if controls.is_gated else (0,):
        if tried := sorted(written - moving):
            weights = np.full((len(tried) + 1, len(CHANNELS)), others, float)
            weights[np.arange(len(tried)) + 1, [INDEX[channel] for channel in tried]] = 1
            tracks = controls.tracks(weights, np.full(len(weights), frame))
            moving.update(compress(tried, moves_meshes(rig.meshes, tracks)))
    return moving


def _measured(weights: Floats) -> set[str]:
    """The channels that have a value somewhere in (S, 52)."""
    return {CHANNELS[column] for column in np.flatnonzero(~np.isnan(weights).all(axis=0))}


def _read_sliders(feeds: dict[Slider, Factors], frames: Floats, evaluate: Base) -> list[tuple[Factors, Floats]]:
    """Each distinct feed with its values (S,). The face comes first, and speaks for the meshes that repeat it."""
    sources: dict[tuple[tuple[str, float], ...], Slider] = {}
    for slider, factors in feeds.items():
        sources.setdefault(tuple(factors.items()), slider)
    return [(dict(factors), evaluate(slider.owner, slider.path, 0, frames)) for factors, slider in sources.items()]


def _unwritten(routing: Routing, controls: RigControls) -> list[str]:
    """Notes on targets that get no track."""
    replaced = {
        each for each in controls.unreachable if is_broken(each) and controls.channels >= set(routing.driven[each])
    }
    driven = (slider.name for slider in controls.unreachable if slider not in replaced)
    return [
        *_note("The rig lacks these targets: {}. Choose others under Mapping.", routing.missing),
        *_note("Drivers control {}, so the take does not. Mute them, or map what they read.", driven),
        *(f"The jaw does not turn: {cause}." for cause in routing.held.values()),
    ]


def _unseen(rig: FaceRig, links: list[Link], shown: set[str]) -> list[str]:
    """Notes on targets that are written and yet show nothing, or only a part."""
    pinned = rig.pinned()
    still = (link.target for link in links if link.weight and link.channel not in shown)
    one_way = (link.target for link in links if link.weight < 0 and rig.stops_at_zero(link))
    return [
        *_note("Shape Key Lock is on for {}, which hides the take. Turn off the pin under the shape keys.", pinned),
        *_note("These are animated, but move nothing that shows: {}. They may be empty or muted.", still),
        *_note("These shape keys stop at 0, so they move only one way: {}. Set their Range Min to -1.", one_way),
    ]


def _note(template: str, names: Iterable[str]) -> list[str]:
    """The template with the names filled in, or nothing if there are none."""
    quoted = [f'"{name}"' for name in dict.fromkeys(names)]
    return [template.format(listing(quoted))] if quoted else []
