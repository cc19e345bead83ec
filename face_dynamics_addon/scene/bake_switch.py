"""Switching one mesh between its bake and its source, with nothing of the source lost."""

from dataclasses import dataclass

from bpy.types import Action, Key, Object

from . import actions, renames
from .actions import Clip
from .bake_record import Record, existing_keys, protect_source, read_record, source_clip, write_record
from .copies import own_bake, own_clip


@dataclass
class Bake:
    """One mesh's bake, open for changes. Each method leaves the stored record up to date."""

    keys: Key
    clip: Clip
    record: Record

    @property
    def action(self) -> Action:
        return self.clip.action

    @property
    def plays(self) -> bool:
        clip = actions.playing(self.keys)
        return clip is not None and clip.action == self.action

    @property
    def source(self) -> Clip | None:
        return source_clip(self.action, self.record) if self.plays else actions.playing(self.keys)

    def show(self) -> None:
        """Remember the source as it now stands, and play the bake."""
        if self.plays and self.record.showing:
            return
        self.hide()
        record, blocks = self.record, self.keys.key_blocks
        protect_source(self.action, record, actions.playing(self.keys))
        record.sliders = {block.name: block.value for block in blocks}
        actions.play(self.keys, self.clip)
        animation = self.keys.animation_data
        record.use_nla, animation.use_nla = animation.use_nla, False
        for name in actions.value_curves(self.clip):
            driver = animation.drivers.find(actions.value_path(name))
            if driver and not driver.mute:
                driver.mute = True
                record.muted_drivers.append(name)
        for name in record.held.keys() & blocks.keys():
            blocks[name].value = record.held[name]
            record.held[name] = blocks[name].value
        record.showing = True
        self.save()

    def hide(self) -> None:
        """Put the source back. An action that the user assigned in the bake's place stays, as the new source."""
        record = self.record
        if not (self.plays or record.showing):
            return
        if self.plays or not actions.playing(self.keys):
            actions.play(self.keys, source_clip(self.action, record))
        if record.showing and (animation := actions.animation_of(self.keys)):
            animation.use_nla = record.use_nla
            for name in record.muted_drivers:
                if driver := animation.drivers.find(actions.value_path(name)):
                    driver.mute = False
        baked = {*record.baked, *actions.value_curves(self.clip)}  # The user may have deleted curves, or added some.
        for block in self.keys.key_blocks:
            if block.name in baked or record.held.get(block.name) == block.value:
                block.value = record.sliders.get(block.name, 0.0)
            elif block.name in record.held:  # The user has moved it since.
                record.held[block.name] = block.value
        record.showing, record.muted_drivers = False, []
        self.save()

    def own_source(self) -> Clip | None:
        """The source, copied first if another mesh uses it."""
        source = self.source
        if source and (own := own_clip(self.keys, source)) != source:
            protect_source(self.action, self.record, own)
            if not self.plays:
                actions.play(self.keys, own)
            write_record(self.action, self.record)
        return self.source

    def follow(self, names: dict[str, str]) -> None:
        """Carry renames, old to new, that Blender made in the action that plays over to the other one."""
        if not self.plays:
            renames.rename_curves(self.clip, names)
        elif renames.mentions(self.source, set(names)) and (source := self.own_source()):
            renames.rename_curves(source, names)
        renames.rename_in_record(self.record, names)
        self.save()

    def save(self) -> None:
        self.record.keys = renames.list_keys(self.keys)
        write_record(self.action, self.record)


def open_bake(obj: Object) -> Bake:
    """The object's bake, shared with no other mesh, and in step with keys that the user has renamed."""
    action, keys = own_bake(obj), existing_keys(obj)
    bake = Bake(keys, actions.first_clip(action), read_record(action))
    if bake.plays == bake.record.showing and list(bake.record.keys) != keys.key_blocks.keys():
        bake.follow(renames.find_renames(bake.record.keys, renames.list_keys(keys)))
    return bake
