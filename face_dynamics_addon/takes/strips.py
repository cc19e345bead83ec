"""The NLA under and around a take."""

from collections.abc import Iterator

from bpy.types import ID, NlaStrip, NlaTrack

from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag
from ..scene.animation.nla import playing_strips
from .take_record import is_take

REST = "face_dynamics_rest"


def live_strips(owner: ID) -> list[NlaStrip]:
    """The strips that have a say in what plays, from the bottom up, without that of the rest values."""
    return unmuted_strips(nla.live_tracks(owner))


def unmuted_strips(tracks: list[NlaTrack]) -> list[NlaStrip]:
    """The same for some tracks."""
    return [strip for strip in playing_strips(tracks) if not is_rest(strip)]


def is_rest(strip: NlaStrip) -> bool:
    """Whether the strip holds the values that channels return to outside a take. See `rest_track`."""
    return bool(strip.action and strip.action.get(REST))


def holds_take(track: NlaTrack) -> bool:
    """Whether any strip of the track is a take."""
    return any(is_take(actions.bag_of(strip)) for strip in track.strips)


def live_takes(owner: ID) -> list[Channelbag]:
    """The takes that play in strips, from the bottom up."""
    return [bag for bag in map(actions.bag_of, live_strips(owner)) if bag and is_take(bag)]


def switches(owner: ID) -> Iterator[tuple[Channelbag, NlaTrack | NlaStrip]]:
    """Each take in the NLA, with the track or strip whose `mute` switches it.

    A muted strip on a live track still resets its channels to their defaults.
    """
    animation = actions.animation_of(owner)
    for track in animation.nla_tracks if animation else ():
        for strip in track.strips:
            if (bag := actions.bag_of(strip)) and is_take(bag):
                yield bag, track if len(track.strips) == 1 else strip
