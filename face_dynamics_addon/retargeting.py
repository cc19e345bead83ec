"""A take's channels as tracks for a face's rig, and back."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.channels import CHANNELS, INDEX
from ..core.errors import FaceDynamicsError
from ..core.phrases import listing
from ..core.pose.gaze import IS_GAZE
from ..core.retarget.links import Feed, Link, mix, unmix
from ..core.retarget.sides import turns_eyeballs
from . import jaw, mapping, posing
from .scene.joints import Joint
from .scene.sliders import Slider, origin
from .scene.targets import Targets
from .scene.tracks import Base, Track


@dataclass(frozen=True)
class Retargeted:
    tracks: list[Track]
    matched: tuple[str, ...]
    """The measured channels that show on the rig."""
    left: tuple[str, ...]
    """The measured channels that have no target, or only keys that are empty or muted."""
    notes: list[str]


@dataclass
class _Wiring:
    """Where links end up, once drivers are followed."""

    sliders: defaultdict[Slider, Feed] = field(default_factory=lambda: defaultdict(dict))
    jaws: defaultdict[Joint, Feed] = field(default_factory=lambda: defaultdict(dict))
    driven: dict[Slider, Feed] = field(default_factory=dict)
    """Sliders that have drivers. They cannot be written, but they can be read."""
    followed: set[str] = field(default_factory=set)
    """Channels whose keys follow other keys that are written."""
    notes: list[str] = field(default_factory=list)


def channel_tracks(face: Object, weights: Floats, frames: Floats, base: Base, sparing: bool = False) -> Retargeted:
    """Tracks for channel weights (S, 52) at frames (S,), on every mesh of the character. Nothing is changed.

    If `sparing`, the other meshes' empty keys get no track.
    """
    targets = Targets(face)
    measured = _measured(weights)
    links = mapping.links_of(targets)
    wanted = {link.target for link in links if link.channel in measured}
    wiring = _wire(targets, [link for link in links if link.target in wanted])

    weights = np.asfortranarray(weights)
    mixed = cache(lambda feed: mix(dict(feed), weights))  # Meshes that repeat a key share its values.
    tracks = [
        Track(slider.owner, slider.path, 0, mixed(tuple(feed.items())), "", slider.name)
        for slider, feed in wiring.sliders.items()
        if not (sparing and targets.is_idle(slider))
    ]
    for joint, feed in wiring.jaws.items():
        tracks += jaw.jaw_tracks(face, joint, feed, weights, frames, base)
    written = measured & wiring.followed.union(*wiring.sliders.values(), *wiring.jaws.values())
    gaze_alone = all(IS_GAZE[INDEX[channel]] for channel in measured)
    if measured and not written and not (gaze_alone and posing.has_eye_targets(face)):
        cause = f'The take moves nothing on "{face.name}". {" ".join(wiring.notes)}'
        raise FaceDynamicsError(cause) if wiring.notes else mapping.no_match(face)
    links = [link for link in links if link.channel in written and link.weight and targets.has(link)]
    matched = {link.channel for link in links if link.kind != "KEY" or targets.works(link.target)}
    notes = wiring.notes + _unseen(targets, links, matched)
    return Retargeted(tracks, tuple(sorted(matched)), tuple(sorted(measured - matched)), notes)


def read_channels(face: Object, frames: Floats, evaluate: Base, base: Base | None = None) -> Floats:
    """(S, 52): the channels that the rig plays; NaN for those with no target. A jaw bone is read against `base`."""
    targets = Targets(face)
    wiring = _wire(targets, mapping.links_of(targets))
    controls = _read_sliders(wiring.sliders, frames, evaluate)
    if base:
        for joint, feed in wiring.jaws.items():
            controls += jaw.read_jaw(face, joint, feed, frames, evaluate, base)
    weights = unmix(controls, len(frames))
    unread = set(CHANNELS) - _measured(weights)
    driven = {slider: feed for slider, feed in wiring.driven.items() if unread.intersection(feed)}
    return np.where(np.isnan(weights), unmix(_read_sliders(driven, frames, evaluate), len(frames)), weights)


def remember_mapping(face: Object) -> None:
    """Store the links in force as the face's editable list, unless the face is linked from another file."""
    if not face.library:
        mapping.refresh(face)


def gaze_keys_turn_eyeballs(face: Object) -> bool:
    """Whether what gaze is linked to moves the eyeballs, and not just the lids. Properties are taken to."""
    targets = Targets(face)
    sideways = [link for link in mapping.links_of(targets) if link.channel.startswith("eyeLookOut") and link.weight]
    if any(link.kind == "PROPERTY" and targets.has(link) for link in sideways):
        return True
    return turns_eyeballs([moved for link in sideways for moved in targets.moved_points(link.target)])


def _measured(weights: Floats) -> set[str]:
    """The channels that have a value somewhere in (S, 52)."""
    return {CHANNELS[column] for column in np.flatnonzero(~np.isnan(weights).all(axis=0))}


def _read_sliders(feeds: dict[Slider, Feed], frames: Floats, evaluate: Base) -> list[tuple[Feed, Floats]]:
    """Each distinct feed with its values (S,). The face comes first, and speaks for the meshes that repeat it."""
    sources: dict[tuple[tuple[str, float], ...], Slider] = {}
    for slider, feed in feeds.items():
        sources.setdefault(tuple(feed.items()), slider)
    return [(dict(feed), evaluate(slider.owner, slider.path, 0, frames)) for feed, slider in sources.items()]


def _wire(targets: Targets, links: Iterable[Link]) -> _Wiring:
    wiring = _Wiring()
    asked: defaultdict[Slider, Feed] = defaultdict(dict)
    missing = []
    for link in links:
        if not link.target or not link.weight:
            continue
        if link.kind == "JAW":
            feeds = [wiring.jaws[joint]] if (joint := targets.bone(link.target)) else []
        else:
            feeds = [asked[slider] for slider in dict.fromkeys(targets.sliders(link))]
        for feed in feeds:
            feed[link.channel] = feed.get(link.channel, 0) + link.weight
        missing += [] if feeds else [link.target]
    wiring.notes += _note("The rig lacks these targets: {}. Choose others under Mapping.", missing)
    _follow_drivers(asked, wiring)
    for joint in list(wiring.jaws):
        if cause := posing.turn_obstacle(joint):
            wiring.notes.append(f"The jaw does not turn: {cause}.")
            del wiring.jaws[joint]
    return wiring


def _follow_drivers(asked: dict[Slider, Feed], wiring: _Wiring) -> None:
    """A driver overrides keyframes, so a driven slider is reached only through the property that it follows."""
    wiring.sliders.update({slider: feed for slider, feed in asked.items() if not slider.driver})
    wiring.driven = {slider: feed for slider, feed in asked.items() if slider.driver}
    direct, driven = set(wiring.sliders), []
    for slider, feed in asked.items():
        if slider in direct:
            continue
        source, factor = origin(slider) or (None, 1)
        if source in direct:
            wiring.followed.update(feed)
        elif source and not source.key:
            wiring.sliders[source] = {name: weight / factor for name, weight in feed.items()} | wiring.sliders[source]
        else:
            driven.append(slider.name)
    wiring.notes += _note("Drivers control {}, so the take does not. Mute them, or map what they read.", driven)


def _unseen(targets: Targets, links: list[Link], shown: set[str]) -> list[str]:
    """Notes on keys that are written and yet show nothing."""
    keyed = [link for link in links if link.kind == "KEY"]
    pinned = targets.pinned()
    empty = (link.target for link in keyed if link.channel not in shown)
    one_way = (link.target for link in keyed if link.weight < 0 and targets.stops_at_zero(link))
    return [
        *_note("Shape Key Lock is on for {}, which hides the take. Turn off the pin under the shape keys.", pinned),
        *_note("These shape keys are empty or muted, so they show nothing: {}.", empty),
        *_note("These shape keys stop at 0, so they move only one way: {}. Set their Range Min to -1.", one_way),
    ]


def _note(template: str, names: Iterable[str]) -> list[str]:
    """The template with the names filled in, or nothing if there are none."""
    quoted = [f'"{name}"' for name in dict.fromkeys(names)]
    return [template.format(listing(quoted))] if quoted else []
