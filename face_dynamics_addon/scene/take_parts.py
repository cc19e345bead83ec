"""The data-blocks that takes animate, and switching each of them from one take to another."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import bpy
from bpy.types import ID, Key, Object

from ...core.errors import FaceDynamicsError
from ...core.versions import require_readable
from ..take_settings import FORMAT_VERSION, TakePart, take_settings
from . import actions, layers, take_renames
from .actions import Clip
from .bake_record import keys_of
from .character import armature_of, companions
from .playback import read_value, write_values
from .take_record import is_take, read_record

NO_TAKE = ""


@dataclass(frozen=True)
class Player:
    """An object, its data or its shape keys. It is known by the object, which may be given another mesh."""

    obj: Object
    kind: str
    """OBJECT, DATA or KEYS."""

    @property
    def owner(self) -> ID:
        """The data-block that is animated."""
        return cast(ID, {"OBJECT": self.obj, "DATA": self.obj.data, "KEYS": keys_of(self.obj)}[self.kind])

    def parts(self, take: str) -> list[TakePart]:
        """What plays here during a take: an active action, strips, both or neither."""
        return [part for part in take_settings(self.obj).parts if (part.kind, part.take) == (self.kind, take)]

    def add_part(self, take: str, clip: Clip | None, in_strip: bool = False) -> TakePart:
        settings = take_settings(self.obj)
        settings.version = FORMAT_VERSION
        part = settings.parts.add()
        part.name, part.take, part.kind, part.in_strip = new_name(), take, self.kind, in_strip
        _point(part, clip)
        return cast(TakePart, part)

    def check(self) -> None:
        """Raise if a take could not play here, or would not be saved."""
        where = f'the shape keys of "{self.obj.name}"' if self.kind == "KEYS" else f'"{self.obj.name}"'
        require_local(self.obj)
        if self.kind == "DATA" and self.obj.type != "MESH" and self.owner.library:  # A mesh is given an override.
            raise _linked(self.owner)
        animation = actions.animation_of(self.owner)
        if animation and animation.use_tweak_mode:
            raise FaceDynamicsError(f"NLA tweak mode is on for {where}. Press Tab in the NLA editor to leave it.")
        if actions.has_solo_track(self.owner):
            raise FaceDynamicsError(f"A solo NLA track of {where} would silence the take. Turn off its star.")
        saved = [clip_of_part(part) for part in take_settings(self.obj).parts]
        for clip in (actions.playing(self.owner), *layers.live_takes(self.owner), *saved):
            read_record(clip)

    def remember(self) -> None:
        """Note what plays now, so that it can be returned to."""
        take_renames.catch_up(self.obj, self.kind)
        clip = actions.playing(self.owner)
        if not self.parts(NO_TAKE):
            self.add_part(NO_TAKE, None)
        record = read_record(clip)
        if clip and record:  # Duplicate, or the artist, may have put a copy of a take's action in its place.
            for part in self.parts(record.take):
                if not part.in_strip and part.action != clip.action:
                    _point(part, clip)
        elif clip or not self._emptied():
            _point(self.parts(NO_TAKE)[0], clip)
        if clip and not clip.action.library:
            clip.action.use_fake_user = True

    def show(self, take: str) -> None:
        """Play this data-block's parts of a take. What no longer has a curve returns to its unkeyed value."""
        owner, (original,) = self.owner, self.parts(NO_TAKE)
        parts = self.parts(take)
        leaving = filter(is_take, (actions.playing(owner), *layers.live_takes(owner)))
        moved = {(curve.data_path, curve.array_index) for clip in leaving for curve in actions.curves(clip)}
        stored = json.loads(original.unkeyed or "[]")
        write_values(owner, {(path, index): value for path, index, value in stored if (path, index) in moved})
        active = clip_of_part(next((part for part in parts if not part.in_strip), original))
        in_strips = {part.action for part in parts if part.in_strip}

        blocks = owner.key_blocks if isinstance(owner, Key) else ()  # The artist may key any of them in the take.
        unkeyed = {(actions.value_path(block.name), 0): block.value for block in blocks}
        for record in filter(None, map(read_record, (active, *map(clip_of_part, parts)))):
            for channel in record.unkeyed.keys() - unkeyed.keys():
                with suppress(ValueError):  # The key or bone is gone.
                    unkeyed[channel] = read_value(owner, channel)
        original.unkeyed = json.dumps([(*channel, value) for channel, value in unkeyed.items()])

        actions.play(owner, active)
        for clip, switch in layers.switches(owner):
            switch.mute = clip.action not in in_strips
        take_renames.note_names(self.obj, self.kind)

    def _emptied(self) -> bool:
        """Whether it is a take that has no active action here, which says nothing of the artist's own."""
        return any(map(is_take, layers.live_takes(self.owner))) and bool(self.parts(NO_TAKE)[0].action)


def require_local(obj: Object) -> None:
    """Raise if the object cannot keep a take list or parts of takes."""
    if obj.library:
        raise _linked(obj)
    require_readable(take_settings(obj).version, FORMAT_VERSION, f'The take list of "{obj.name}"')


def new_name() -> str:
    """A name for a take or a part, which no other file has used."""
    return uuid.uuid4().hex[:16]


def clip_of_part(part: TakePart) -> Clip | None:
    """What a part plays; None for a data-block that had no action."""
    return actions.saved_clip(part.action, part.slot)


def player_of(face: Object, owner: ID) -> Player:
    """The player of a data-block, through an object of the face's character if several use it."""
    if isinstance(owner, Object):
        return Player(owner, "OBJECT")
    kind = "KEYS" if isinstance(owner, Key) else "DATA"

    def candidates() -> Iterator[Object]:
        yield face
        yield from filter(None, (armature_of(face), *companions(face), *bpy.data.objects))

    return next(player for obj in candidates() if (player := Player(obj, kind)).owner == owner)


def players(face: Object) -> list[Player]:
    """All that has a part in any of the face's takes. A copy of the character lists the same takes, and is left out."""
    names = set(take_settings(face).takes.keys())
    found = [obj for obj in bpy.data.objects if any(part.take in names for part in take_settings(obj).parts)]
    copies = [obj for obj in bpy.data.objects if obj != face and names.intersection(take_settings(obj).takes.keys())]
    if copies:
        ours = _character(face) - {obj for copy in copies for obj in (copy, *companions(copy))}
        found = [obj for obj in found if obj in ours or obj == face or obj in companions(face)]
    kinds = (Player(obj, part.kind) for obj in found for part in take_settings(obj).parts)
    return [player for player in dict.fromkeys(kinds) if player.owner]


def _linked(data: ID) -> FaceDynamicsError:
    return FaceDynamicsError(
        f'"{data.name}" is linked from {data.library.filepath}, so a take would not be saved. '
        "Use Object > Library Override > Make first."
    )


def _character(face: Object) -> set[Object]:
    root = armature_of(face) or face.parent or face
    return {root, *root.children_recursive}


def _point(part: TakePart, clip: Clip | None) -> None:
    part.action, part.slot = (clip.action, clip.slot) if clip else (None, 0)
