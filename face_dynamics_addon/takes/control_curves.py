"""Tissue controls that were keyed while a take played on the face's object. They belong to the user's own action."""

from ..scene.animation import actions
from ..scene.animation.actions import CurvePath
from ..scene.animation.keyed_controls import CHANNELS
from .animated import NO_TAKE, AnimatedID, set_bag
from .take_record import ChannelRecord, read_record, write_record


def changed(animated: AnimatedID) -> list[CurvePath]:
    """The controls whose curves were added, edited or deleted in the take's action that plays."""
    bag = actions.playing(animated.owner)
    if animated.kind != "OBJECT" or not bag or bag.action.library or not (record := read_record(bag)):
        return []
    curves = actions.curves_by_channel(bag)
    now = {each: actions.curve_fingerprint(curves[each]) if each in curves else "" for each in CHANNELS.values()}
    return [channel for channel in now if now[channel] != record.channels.get(channel, ChannelRecord()).written]


def adopt(animated: AnimatedID) -> None:
    """Repeat those changes in the user's own action. The take's record then has them as carried over, not as edits."""
    if not (channels := changed(animated)):
        return
    own = animated.user_bag()
    own = animated.unshare(own) if own else actions.new_bag(animated.owner, f"{animated.obj.name}Action")
    set_bag(animated.parts(NO_TAKE)[0], own)
    bag = actions.playing(animated.owner)
    record, curves = read_record(bag), actions.curves_by_channel(bag)
    assert bag and record
    prints = {channel: actions.curve_fingerprint(curve) for channel, curve in curves.items()}
    before = prints | {channel: record.channels.get(channel, ChannelRecord()).written for channel in channels}
    if actions.joined_fingerprint(before.values()) == record.fingerprint:
        record.fingerprint = actions.joined_fingerprint(prints.values())
    for channel in channels:
        if channel in curves:
            actions.copy_curve(curves[channel], own)
        elif deleted := actions.curves_by_channel(own).get(channel):
            actions.remove_curve(own, deleted)
        record.channels[channel] = ChannelRecord(under=prints.get(channel, ""), written=prints.get(channel, ""))
    write_record(bag.action, record)
