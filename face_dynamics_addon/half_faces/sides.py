"""Giving each side of a face that was a half its own shape keys, while its animation plays as it did."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import FCurve, Object

from ...core.arrays import Floats
from ...core.channel_names import channel_of
from ...core.channels import opposite
from ...core.geometry.surface import lengths, smoothstep
from ...core.skin.roles import words
from ..bakes.bake_record import has_bake
from ..face.muscle_records import muscle_names
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag
from ..scene.animation.data_paths import name_in, renamed
from ..scene.character import existing_keys, key_names, keys_of, mesh_of
from ..scene.mesh import shape_keys
from ..takes.animated import AnimatedID
from ..takes.take_record import read_record, write_record

_SIDES = {"l", "r", "left", "right"}
_SIDEWAYS = {"jawLeft", "jawRight", "mouthLeft", "mouthRight"}  # These name a direction, and no side of the face.
_EMPTY = 1e-3  # A key that moves less than this share of its twin has no shape on this half.
_BLEND = 0.4  # of a key's mean distance from the plane, over which it fades across the seam
_SETTINGS = ("slider_min", "slider_max", "slider_min", "value", "mute")  # Each end of the range limits the other.


def twins_of(obj: Object) -> dict[str, str]:
    """For each key that is named for a side and can be parted from the other: its twin's name, which may be new."""
    keys, names = keys_of(obj), key_names(obj)
    if not keys or not keys.use_relative:
        return {}
    twins = {name: str(bpy.utils.flip_name(name)) for name in names if not _SIDES.isdisjoint(words(name))}
    unpaired = {channel: name for name in names if twins.get(name) not in names and (channel := channel_of(name))}
    # Numbered names, such as AK_09_EyeBlinkLeft and AK_10_EyeBlinkRight, are twins by their channels.
    twins |= {name: unpaired[opposite(channel)] for channel, name in unpaired.items() if opposite(channel) in unpaired}
    fixed = {keys.reference_key.name, *muscle_names(obj), *(set(names) - set(in_relative_order(obj)))}
    return {
        name: twin
        for name, twin in twins.items()
        if twin != name and fixed.isdisjoint({name, twin}) and (twin in names or channel_of(name) not in _SIDEWAYS)
    }


def shared_twins(halves: Sequence[Object]) -> dict[str, str]:
    """The twins that can be parted on every half that has them. Lashes must not part from a muscle that they copy."""
    twins = {obj: twins_of(obj) for obj in halves}
    fixed = {name for obj in halves for name in key_names(obj) if name not in twins[obj]}
    return {name: twin for obj in reversed(halves) for name, twin in twins[obj].items() if name not in fixed}


def in_relative_order(obj: Object) -> list[str]:
    """The keys whose relative keys lead to the basis, each after the one that it is relative to."""
    basis, *blocks = existing_keys(obj).key_blocks
    order = [basis.name]
    for name in order:  # The list grows as it is walked.
        order += [block.name for block in blocks if block.relative_key.name == name]
    return order[1:]


def lone_keys(obj: Object) -> list[str]:
    """The sided keys whose twin is missing, or has no shape on this half."""
    twins = twins_of(obj)
    sizes = {name: np.abs(shape_keys.read_offsets(obj, name)).max(initial=0) for name in twins}
    return [name for name, size in sizes.items() if sizes.get(twins[name], -1) < _EMPTY * size]


def unlike_keys(halves: Sequence[Object]) -> set[str]:
    """The sided keys that play otherwise than their twins on some half, so that parting them would show."""
    unlike = set()
    for obj in halves:
        lone, names = lone_keys(obj), key_names(obj)
        for name, twin in (pair for pair in twins_of(obj).items() if pair[1] not in lone):
            ours, theirs = (_animation(obj, each, halves) for each in (name, twin))
            can_copy = name in lone and theirs.items() <= ours.items()
            is_alike = twin in names and ours == theirs
            if not can_copy and not (is_alike and _settings(obj, name, ours) == _settings(obj, twin, ours)):
                unlike |= {name, twin}
    return unlike


def fade_across(offsets: Floats, distances: Floats) -> Floats:
    """The part of a key's offsets (N, 3) on both sides that belongs to the side of positive distances (N,)."""
    reach = _BLEND * np.average(np.abs(distances), weights=lengths(offsets) + 1e-30) + 1e-12
    return np.asarray(offsets * smoothstep(distances, reach, -reach)[:, None])


def animate_twins(obj: Object, names: Collection[str], parted: Mapping[str, str], halves: Sequence[Object]) -> None:
    """Give the twins of these keys the same settings, curves and drivers, wherever they have none of their own.

    `parted` has the twins of all the halves. A copied driver that read one of those keys reads its twin.
    """
    keys, bags = existing_keys(obj), _bags(obj)
    twins = {name: twin for name, twin in twins_of(obj).items() if name in names}
    for name, twin in twins.items():
        for setting in _SETTINGS:
            setattr(keys.key_blocks[twin], setting, getattr(keys.key_blocks[name], setting))
    taken = {curve.data_path for curve in actions.drivers(keys)}
    for curve in actions.drivers(keys):
        if (path := renamed(curve.data_path, twins)) not in taken:
            copy = cast(FCurve, keys.animation_data.drivers.from_existing(src_driver=curve))
            copy.data_path = path
            for target, before, key in _key_targets(copy, halves):
                target.data_path = before + renamed(key, parted)
    if has_bake(obj) or any(bag.action.library for bag in bags):  # Those curves are not ours to add to.
        for name in (name for name in names if not shape_keys.driver_of(obj, twins[name])):
            driver = cast(Any, keys.key_blocks[twins[name]].driver_add("value")).driver
            driver.type, target = "SUM", driver.variables.new().targets[0]
            target.id_type, target.id, target.data_path = "KEY", keys, actions.value_path(name)
        return
    for bag in bags:
        _copy_curves(bag, twins, aside := actions.new_bag(keys, obj.name))
        bpy.data.actions.remove(aside.action)
    animated = AnimatedID(obj, "KEYS")
    unkeyed = animated.unkeyed()
    animated.set_unkeyed({(renamed(path, twins), index): value for (path, index), value in unkeyed.items()} | unkeyed)


def _copy_curves(bag: Channelbag, twins: dict[str, str], aside: Channelbag) -> None:
    """A curve is copied only from one bag to another, so each goes by way of `aside`."""
    record, curves = read_record(bag), actions.curves_by_channel(bag)
    is_untouched = record and record.fingerprint == actions.bag_fingerprint(bag)
    for (path, index), curve in curves.items():
        if (channel := (renamed(path, twins), index)) not in curves:
            copy = actions.copy_curve(curve, aside)
            copy.data_path = channel[0]
            actions.copy_curve(copy, bag)
            if record and (path, index) in record.channels:
                record.channels[channel] = replace(record.channels[path, index])
    if record:
        record.fingerprint = actions.bag_fingerprint(bag) if is_untouched else record.fingerprint
        write_record(bag.action, record)


def _bags(obj: Object) -> list[Channelbag]:
    """All that animates the mesh's keys: the active action, the NLA, the takes and what is under them."""
    keys = existing_keys(obj)
    found = (actions.playing(keys), *map(actions.bag_of, nla.strips(keys)), *AnimatedID(obj, "KEYS").bags())
    return [bag for bag in dict.fromkeys(found) if bag]


def _animation(obj: Object, name: str, halves: Sequence[Object]) -> dict[tuple[Channelbag | None, str], object]:
    """A key's curves and drivers in a form that equals its twin's if they play alike, by action and setting."""
    found: dict[tuple[Channelbag | None, str], object] = {}
    for bag in (None, *_bags(obj)):
        for curve in actions.curves(bag) if bag else actions.drivers(existing_keys(obj)):
            if name_in(curve.data_path) == name:
                reads = None if bag else _reads(curve, name, halves)
                found[bag, curve.data_path.rpartition(".")[2]] = actions.curve_fingerprint(curve), reads
    return found


def _reads(curve: FCurve, name: str, halves: Sequence[Object]) -> object:
    """What a key's driver reads. The key of the same name on a half stands for its twin too."""
    own = [target for target, _, key in _key_targets(curve, halves) if name_in(key) == name]
    targets = [target for variable in curve.driver.variables for target in variable.targets]
    read = [target.id if target in own else actions.settings_of(target) for target in targets]
    return curve.driver.type, curve.driver.expression * (curve.driver.type == "SCRIPTED"), read


def _key_targets(curve: FCurve, halves: Sequence[Object]) -> Iterator[tuple[Any, str, str]]:
    """The driver's targets that read a key of a half, each with its data path before the key and from there on."""
    owners = {owner for obj in halves for owner in (obj, mesh_of(obj), keys_of(obj)) if owner}
    for target in (target for variable in curve.driver.variables for target in variable.targets):
        before, start, rest = cast(str, target.data_path).partition("key_blocks[")
        if start and target.id in owners:
            yield target, before, start + rest


def _settings(obj: Object, name: str, animation: Collection[tuple[Channelbag | None, str]]) -> list[object]:
    block, driven = existing_keys(obj).key_blocks[name], {setting for bag, setting in animation if not bag}
    return [getattr(block, setting) for setting in _SETTINGS if setting not in driven]
