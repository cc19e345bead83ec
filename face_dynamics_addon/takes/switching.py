"""Switching one data-block from one take to another, with nothing of the user's own animation lost."""

import json
from collections.abc import Collection
from contextlib import suppress
from itertools import dropwhile

from bpy.types import Key

from ..bakes.bake_record import source_of
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag, CurvePath
from ..scene.animation.playback import read_value, write_values
from . import control_curves, rest_track
from .animated import NO_TAKE, AnimatedID, bag_of_part, carries_animation, set_bag
from .strips import holds_take, live_strips, live_takes, switches
from .take_record import is_take, read_record


def remember(animated: AnimatedID, current: str) -> None:
    """Note what plays now, during the `current` take, so that it can be returned to."""
    bag, in_strips = actions.playing(animated.owner), live_takes(animated.owner)
    if not animated.parts(NO_TAKE):
        animated.add_part(NO_TAKE, None)
    active = next((part for part in animated.parts(current) if current and not part.in_strip), None)
    if bag and (record := read_record(bag)):  # Duplicate may have put a copy of a take's action in its place.
        for part in animated.parts(record.take):
            if not part.in_strip and part.action != bag.action:
                set_bag(part, bag)
    elif active and carries_animation(in_strips):  # The take was pushed down, and this is a layer over it.
        if (pushed := bag_of_part(active)) in in_strips:
            animated.add_part(current, pushed, in_strip=True)
        set_bag(next(part for part in animated.parts(current) if not part.in_strip), bag)
    elif not active or (bag and not animated.user_bag()):  # Otherwise the take's action was unlinked or replaced.
        set_bag(animated.parts(NO_TAKE)[0], bag)
    for part in animated.parts(current):
        if part.in_strip:
            part.overrides = json.dumps(sorted(_hidden(animated, bag_of_part(part))))
    if bag and not bag.action.library:
        bag.action.use_fake_user = True
    control_curves.adopt(animated)


def show(animated: AnimatedID, take: str, current: str) -> None:
    """Play this data-block's parts of a take, in place of the `current` one.

    What no longer has a curve returns to its unkeyed value.
    """
    owner, parts = animated.owner, animated.parts(take)
    playing = (actions.playing(owner), *live_takes(owner), *map(bag_of_part, animated.parts(current)))
    moved = {(each.data_path, each.array_index) for bag in filter(is_take, playing) for each in actions.curves(bag)}
    lost = any(current and not part.action for part in animated.parts(current))  # The user has deleted an action.
    write_values(owner, {channel: value for channel, value in animated.unkeyed().items() if lost or channel in moved})

    blocks = owner.key_blocks if isinstance(owner, Key) else ()  # The artist may key any of them in the take.
    unkeyed = {(actions.value_path(block.name), 0): block.value for block in blocks}
    for record in filter(None, map(read_record, map(bag_of_part, parts))):
        for channel in record.unkeyed.keys() - unkeyed.keys():
            with suppress(ValueError):  # The key or bone is gone.
                unkeyed[channel] = read_value(owner, channel)
    animated.set_unkeyed(unkeyed)

    in_strips = [bag for part in parts if part.in_strip and (bag := bag_of_part(part))]
    active = next((part for part in parts if not part.in_strip), None)
    is_own = not active or not (active.action or carries_animation(in_strips))
    actions.play(owner, animated.user_bag() if is_own or not active else bag_of_part(active))
    for bag in in_strips:  # The user may have deleted its strip.
        its = read_record(bag)
        if its and its.span and bag not in map(actions.bag_of, nla.strips(owner)):
            nla.add_strip(owner, bag, *its.span).extrapolation = "NOTHING" if its.in_strip else "HOLD"
    for bag, switch in switches(owner):
        switch.mute = bag not in in_strips


def push_down(animated: AnimatedID, reach: tuple[int, int]) -> list[str]:
    """Make the active action a strip. The user's own goes under the takes, unless it is blended with them."""
    active, tracks = actions.playing(animated.owner), nla.tracks(animated.owner)
    is_own = active is not None and active == animated.user_bag()
    lower = [track for track in tracks if is_own and not holds_take(track)]
    nla.push_down(animated.owner, reach, None if nla.is_blended(animated.owner) or not lower else lower[-1])
    if is_own:
        set_bag(animated.parts(NO_TAKE)[0], None)
    return [f'The action "{active.action.name}" is now an NLA strip under the take.'] if active else []


def arrange_strips(animated: AnimatedID, take: str, reach: tuple[int, int]) -> list[str]:
    """Order the NLA tracks: the take above user animation that would hide it, and the rest track below.

    What the user keyed over them while they played stays on top. Returns notes for the user.
    """
    owner, notes = animated.owner, []
    update_rest(animated)
    wanted = {bag_of_part(part): json.loads(part.overrides or "[]") for part in animated.parts(take) if part.in_strip}
    hidden = {each for bag, kept in wanted.items() for each in _hidden(animated, bag) - set(map(tuple, kept))}
    if hidden and not carries_animation(wanted):
        if actions.playing(owner) == animated.user_bag() and hidden & actions.live_curves(animated.user_bag()).keys():
            notes = push_down(animated, reach)
        if any(_hidden(animated, bag) for bag in wanted):
            for track in filter(nla.can_lift, filter(holds_take, nla.tracks(owner))):
                nla.lift(owner, track, nla.tracks(owner)[-1])
        update_rest(animated)
    return notes


def update_rest(animated: AnimatedID, also: Collection[CurvePath] = ()) -> None:
    """Bring the rest track up to date with the takes' strips and the unkeyed values. It holds `also` too."""
    records = filter(None, map(read_record, live_takes(animated.owner)))
    recorded = {channel: value for record in records for channel, value in record.unkeyed.items()}
    rest_track.update(animated.owner, recorded | animated.unkeyed(), also)


def is_out_of_place(animated: AnimatedID, take: str) -> bool:
    """Whether the take that shows has lost its rest track, or had its action unlinked here."""
    tracks = source_of(animated.obj).tracks if animated.kind == "KEYS" else nla.live_tracks(animated.owner)
    in_strips = set(map(actions.bag_of, nla.strips(animated.owner)))
    actives = (bag_of_part(part) for part in animated.parts(take) if not part.in_strip)
    unlinked = not animated.source()[0] and any(is_take(bag) and bag not in in_strips for bag in actives)
    return unlinked or rest_track.is_missing(tracks)


def _hidden(animated: AnimatedID, bag: Channelbag | None) -> set[CurvePath]:
    """The channels of a take's strip that the user's action or a higher strip of theirs animates too."""
    strips = dropwhile(lambda each: each != bag, map(actions.bag_of, live_strips(animated.owner)))
    above = (each for each in (*strips, actions.playing(animated.owner)) if not is_take(each))
    return {channel for each in above for channel in actions.live_curves(each)} & actions.live_curves(bag).keys()
