"""Switching one mesh between its bake and its source, with nothing of the source lost."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import bpy
from bpy.types import Action, Key, Object

from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag
from ..scene.character import existing_keys, keys_of
from . import bake_record
from .bake_record import BakeRecord, find_bake, point_to_bake, pointed_bake, read_record, source_bag


@dataclass
class Bake:
    """One mesh's bake, open for changes. Each method leaves the stored record up to date."""

    obj: Object
    bag: Channelbag
    record: BakeRecord

    @property
    def action(self) -> Action:
        return self.bag.action

    @property
    def keys(self) -> Key:
        return existing_keys(self.obj)

    @property
    def source(self) -> Channelbag | None:
        return bake_record.source_of(self.obj).bag

    def show(self) -> None:
        """Remember the source as it now stands, and play the bake."""
        if bake_record.is_baked(self.obj) and self.record.showing:
            return
        self.hide()
        record, blocks = self.record, self.keys.key_blocks
        bake_record.protect_source(self.action, record, actions.playing(self.keys))
        record.sliders = {block.name: block.value for block in blocks}
        animation, tracks = self.keys.animation_data_create(), nla.tracks(self.keys)
        record.use_nla, top = animation.use_nla, tracks[len(tracks) - len(record.muted_tracks) :]
        if top and [track.name for track in top] == record.muted_tracks:  # It plays as the user had pushed it down.
            actions.play(self.keys, None)
            animation.use_nla = True
            for track in top:
                track.mute = False
        else:
            actions.play(self.keys, self.bag)
            animation.use_nla = not tracks  # With none to silence it stays on, so that Push Down works.
        for name in actions.value_curves(self.bag):
            driver = animation.drivers.find(actions.value_path(name))
            if driver and not driver.mute:
                driver.mute = True
                record.muted_drivers.append(name)
        for name in record.held.keys() & blocks.keys():
            blocks[name].value = record.held[name]
            record.held[name] = blocks[name].value
        record.showing, record.muted_tracks = True, []
        self.save()

    def hide(self) -> None:
        """Put the source back. An action that the user assigned in the bake's place stays, as the new source."""
        record, keys = self.record, self.keys
        if not (record.showing or bake_record.is_baked(self.obj)):
            return
        source = bake_record.source_of(self.obj)
        sliders = source.sliders()
        if bake_record.pushed_tracks(keys, self.action, record):
            if (layer := actions.playing(keys)) and layer not in (self.bag, source.bag):
                nla.push_down(keys, cast(tuple[float, float], self.action.frame_range))
            pushed = bake_record.pushed_tracks(keys, self.action, record)
            for track in pushed:
                track.mute = True
            record.muted_tracks = [track.name for track in pushed]
        actions.play(keys, source.bag)
        if record.showing and (animation := actions.animation_of(keys)):
            animation.use_nla = record.use_nla
            for name in source.drivers:
                if driver := animation.drivers.find(actions.value_path(name)):
                    driver.mute = False
        for block in keys.key_blocks:
            if block.name in sliders:
                block.value = sliders[block.name]
            elif block.name in record.held:  # The user has moved it since.
                record.held[block.name] = block.value
        record.showing, record.muted_drivers = False, []
        self.save()

    def discard(self) -> None:
        """Put the source back, and delete the action."""
        self.hide()
        bake_record.erase_record(self.action, actions.playing(self.keys))
        bpy.data.actions.remove(self.action)

    def replace_source(self, bag: Channelbag) -> None:
        """Put a copy of the source in its place."""
        if actions.playing(self.keys) == self.source:
            actions.play(self.keys, bag)
        bake_record.protect_source(self.action, self.record, bag)
        self.save()

    def own_source(self) -> Channelbag | None:
        """The source, copied first if another mesh uses it."""
        source = self.source
        if source and (own := own_bag(self.keys, source)) != source:
            self.replace_source(own)
        return self.source

    def rename(self, names: Mapping[str, str]) -> None:
        """Have the record follow keys from old names to new ones."""
        record = self.record
        for keys in (record.baked, record.muted_drivers):
            keys[:] = [names.get(name, name) for name in keys]
        for values in (record.held, record.sliders):
            values.update({names[old]: values.pop(old) for old in names if old in values})
        self.save()

    def save(self) -> None:
        bake_record.write_record(self.action, self.record)
        bake_record.back_up(self.obj, self.action)


def open_bake(obj: Object) -> Bake:
    """The object's bake, shared with no other mesh."""
    action = own_bake(obj)
    return Bake(obj, actions.first_bag(action), bake_record.read_record(action))


def own_bake(obj: Object) -> Action:
    """The object's current bake, copied first if it is linked or is also another mesh's."""
    bake, keys = find_bake(obj), keys_of(obj)
    assert bake and keys
    for other in bpy.data.objects:  # Duplicate gives a copy its own bake, but leaves it pointing to the original's.
        if pointed_bake(other) == bake and find_bake(other) != bake and not other.library:
            point_to_bake(other, find_bake(other))
    if bake.library or any(find_bake(other) == bake and keys_of(other) != keys for other in bpy.data.objects):
        copy = actions.copy_bag(actions.first_bag(bake))
        if (bag := actions.playing(keys)) and bag.action == bake:
            actions.play(keys, copy)
        bake = copy.action
    for sharer in bpy.data.objects:
        if keys_of(sharer) == keys:
            point_to_bake(sharer, bake)
    return bake


def own_bag(keys: Key, bag: Channelbag) -> Channelbag:
    """The bag if only these shape keys use it, and otherwise a copy, for the caller to put in its place."""
    others = [other for other in bpy.data.shape_keys if other != keys and other.user.users]
    used = [actions.playing(other) for other in others]
    used += [actions.bag_of(strip) for other in others for strip in nla.strips(other)]
    bakes = (find_bake(obj) for obj in bpy.data.objects if keys_of(obj) != keys)
    used += [source_bag(bake, read_record(bake)) for bake in bakes if bake]
    return actions.copy_bag(bag) if bag.action.library or bag in used else bag
