"""The data-blocks that takes animate, and switching each of them from one take to another."""

import json
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from typing import cast

import bpy
from bpy.types import ID, Key, NlaStrip, Object

from ...core.errors import FaceDynamicsError
from ...core.versions import require_readable
from ..bakes.bake_record import source_of
from ..properties.takes import FORMAT_VERSION, TakePart, take_settings
from ..scene.animation import actions, nla
from ..scene.animation.actions import Clip, CurvePath
from ..scene.animation.playback import read_value, write_values
from ..scene.character import armature_of, character_meshes, keys_of
from . import rest_track
from .strips import holds_take, live_strips, live_takes, switches, unmuted_strips
from .take_record import chain, earlier_clip, is_take, read_record, set_earlier

NO_TAKE = ""


@dataclass(frozen=True)
class AnimatedID:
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
        if nla.has_solo_track(self.owner):
            raise FaceDynamicsError(f"A solo NLA track of {where} would silence the take. Turn off its star.")
        saved = [clip_of_part(part) for part in take_settings(self.obj).parts]
        for clip in (actions.playing(self.owner), *live_takes(self.owner), *saved):
            read_record(clip)

    def source(self) -> tuple[Clip | None, list[NlaStrip]]:
        """The active action and the live strips, as they are while no bake shows."""
        if self.kind != "KEYS":
            return actions.playing(self.owner), live_strips(self.owner)
        source = source_of(self.obj)
        return source.clip, unmuted_strips(source.tracks)

    def own_clip(self) -> Clip | None:
        """The user's own action, which plays when no take does."""
        return next(map(clip_of_part, self.parts(NO_TAKE)), None)

    def clips(self) -> list[Clip]:
        """What the parts play and all that those are laid over, each ahead of what is under it."""
        parts = (part for part in take_settings(self.obj).parts if part.kind == self.kind)
        chains = (chain(clip_of_part(part)) for part in parts)
        depths = {clip: depth for each in chains for depth, clip in enumerate(reversed(each))}
        return sorted(depths, key=lambda clip: -depths[clip])

    def unkeyed(self) -> dict[CurvePath, float]:
        """The values that channels had when the user's own animation last showed."""
        stored = (row for part in self.parts(NO_TAKE) for row in json.loads(part.unkeyed or "[]"))
        return {(path, index): value for path, index, value in stored}

    def set_unkeyed(self, values: dict[CurvePath, float]) -> None:
        for part in self.parts(NO_TAKE):
            part.unkeyed = json.dumps([(*channel, value) for channel, value in values.items()])

    def own(self, clip: Clip) -> Clip:
        """The clip, or a copy in its place if it is linked or another data-block has a use for it."""
        others = (AnimatedID(obj, self.kind) for obj in bpy.data.objects if obj.users)
        others = (other for other in others if other.owner and other.owner != self.owner)
        if not clip.action.library and not any(clip in (actions.playing(each.owner), *each.clips()) for each in others):
            return clip
        copy = actions.copy_clip(clip)
        copy.action.use_fake_user = True
        for above in self.clips():
            if (record := read_record(above)) and earlier_clip(above, record) == clip:
                set_earlier(self.own(above).action, record, copy)
        for part in take_settings(self.obj).parts:
            if part.kind == self.kind and clip_of_part(part) == clip:
                _point(part, copy)
        for user in (actions.animation_of(self.owner), *nla.strips(self.owner)):
            if user and actions.clip_of(user) == clip:
                actions.assign(user, copy)
        return copy

    def remember(self, current: str) -> None:
        """Note what plays now, during the `current` take, so that it can be returned to."""
        clip, in_strips = actions.playing(self.owner), live_takes(self.owner)
        if not self.parts(NO_TAKE):
            self.add_part(NO_TAKE, None)
        active = next((part for part in self.parts(current) if current and not part.in_strip), None)
        if clip and (record := read_record(clip)):  # Duplicate may have put a copy of a take's action in its place.
            for part in self.parts(record.take):
                if not part.in_strip and part.action != clip.action:
                    _point(part, clip)
        elif active and carries_animation(in_strips):  # The take was pushed down, and this is a layer over it.
            if (pushed := clip_of_part(active)) in in_strips:
                self.add_part(current, pushed, in_strip=True)
            _point(next(part for part in self.parts(current) if not part.in_strip), clip)
        elif not active or (clip and not self.own_clip()):  # Otherwise the take's action was unlinked or replaced.
            _point(self.parts(NO_TAKE)[0], clip)
        for part in self.parts(current):
            if part.in_strip:
                part.overrides = json.dumps(sorted(self._hidden(clip_of_part(part))))
        if clip and not clip.action.library:
            clip.action.use_fake_user = True

    def show(self, take: str, current: str) -> None:
        """Play this data-block's parts of a take, in place of the `current` one.

        What no longer has a curve returns to its unkeyed value.
        """
        owner, parts = self.owner, self.parts(take)
        playing = (actions.playing(owner), *live_takes(owner), *map(clip_of_part, self.parts(current)))
        moved = {
            (each.data_path, each.array_index) for clip in filter(is_take, playing) for each in actions.curves(clip)
        }
        lost = any(current and not part.action for part in self.parts(current))  # The user has deleted an action.
        write_values(owner, {channel: value for channel, value in self.unkeyed().items() if lost or channel in moved})

        blocks = owner.key_blocks if isinstance(owner, Key) else ()  # The artist may key any of them in the take.
        unkeyed = {(actions.value_path(block.name), 0): block.value for block in blocks}
        for record in filter(None, map(read_record, map(clip_of_part, parts))):
            for channel in record.unkeyed.keys() - unkeyed.keys():
                with suppress(ValueError):  # The key or bone is gone.
                    unkeyed[channel] = read_value(owner, channel)
        self.set_unkeyed(unkeyed)

        in_strips = [clip for part in parts if part.in_strip and (clip := clip_of_part(part))]
        active = next((part for part in parts if not part.in_strip), None)
        is_own = not active or not (active.action or carries_animation(in_strips))
        actions.play(owner, self.own_clip() if is_own or not active else clip_of_part(active))
        for clip in in_strips:  # The user may have deleted its strip.
            its = read_record(clip)
            if its and its.span and clip not in map(actions.clip_of, nla.strips(owner)):
                nla.add_strip(owner, clip, *its.span).extrapolation = "NOTHING" if its.in_strip else "HOLD"
        for clip, switch in switches(owner):
            switch.mute = clip not in in_strips

    def push_down(self, reach: tuple[int, int]) -> list[str]:
        """Make the active action a strip. The user's own goes under the takes, unless it is blended with them."""
        active, tracks = actions.playing(self.owner), nla.tracks(self.owner)
        is_own = active is not None and active == self.own_clip()
        lower = [track for track in tracks if is_own and not holds_take(track)]
        nla.push_down(self.owner, reach, None if nla.is_blended(self.owner) or not lower else lower[-1])
        if is_own:
            _point(self.parts(NO_TAKE)[0], None)
        return [f'The action "{active.action.name}" is now an NLA strip under the take.'] if active else []

    def arrange_strips(self, take: str, reach: tuple[int, int]) -> list[str]:
        """Put the strips of the take that shows over own animation that would hide them, and the rest track under them.

        What the user keyed over them while they played stays on top. Returns notes for the user.
        """
        owner, notes = self.owner, []
        self.update_rest()
        wanted = {clip_of_part(part): json.loads(part.overrides or "[]") for part in self.parts(take) if part.in_strip}
        hidden = {each for clip, kept in wanted.items() for each in self._hidden(clip) - set(map(tuple, kept))}
        if hidden and not carries_animation(wanted):
            if actions.playing(owner) == self.own_clip() and hidden & actions.live_curves(self.own_clip()).keys():
                notes = self.push_down(reach)
            if any(map(self._hidden, wanted)):
                for track in filter(nla.can_lift, filter(holds_take, nla.tracks(owner))):
                    nla.lift(owner, track, nla.tracks(owner)[-1])
            self.update_rest()
        return notes

    def update_rest(self) -> None:
        """Bring the rest track up to date with the takes' strips and the unkeyed values."""
        records = filter(None, map(read_record, live_takes(self.owner)))
        recorded = {channel: value for record in records for channel, value in record.unkeyed.items()}
        rest_track.update(self.owner, recorded | self.unkeyed())

    def is_out_of_place(self, take: str) -> bool:
        """Whether the take that shows has lost its rest track, or had its action unlinked here."""
        tracks = source_of(self.obj).tracks if self.kind == "KEYS" else nla.live_tracks(self.owner)
        in_strips = set(map(actions.clip_of, nla.strips(self.owner)))
        actives = (clip_of_part(part) for part in self.parts(take) if not part.in_strip)
        unlinked = not self.source()[0] and any(is_take(clip) and clip not in in_strips for clip in actives)
        return unlinked or rest_track.is_missing(tracks)

    def _hidden(self, clip: Clip | None) -> set[CurvePath]:
        """The channels of a take's strip that the user's action or a higher strip of theirs animates too."""
        strips = dropwhile(lambda each: each != clip, map(actions.clip_of, live_strips(self.owner)))
        above = (each for each in (*strips, actions.playing(self.owner)) if not is_take(each))
        return {channel for each in above for channel in actions.live_curves(each)} & actions.live_curves(clip).keys()


def carries_animation(takes: Iterable[Clip | None]) -> bool:
    """Whether any of the takes was written as an active action, and so holds a copy of the user's animation."""
    return any(not record.in_strip for record in map(read_record, takes) if record)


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


def animated_id_of(face: Object, owner: ID) -> AnimatedID:
    """The player of a data-block, through an object of the face's character if several use it."""
    if isinstance(owner, Object):
        return AnimatedID(owner, "OBJECT")
    kind = "KEYS" if isinstance(owner, Key) else "DATA"

    def candidates() -> Iterator[Object]:
        yield face
        yield from filter(None, (armature_of(face), *character_meshes(face), *bpy.data.objects))

    return next(animated for obj in candidates() if (animated := AnimatedID(obj, kind)).owner == owner)


def animated_ids(face: Object) -> list[AnimatedID]:
    """All that has a part in any of the face's takes. A copy of the character lists the same takes, and is left out."""
    names = set(take_settings(face).takes.keys())
    found = [obj for obj in bpy.data.objects if any(part.take in names for part in take_settings(obj).parts)]
    copies = [obj for obj in bpy.data.objects if obj != face and names.intersection(take_settings(obj).takes.keys())]
    if copies:
        ours = _character(face) - {obj for copy in copies for obj in (copy, *character_meshes(copy))}
        found = [obj for obj in found if obj in ours or obj == face or obj in character_meshes(face)]
    kinds = (AnimatedID(obj, part.kind) for obj in found for part in take_settings(obj).parts)
    return [animated for animated in dict.fromkeys(kinds) if animated.owner]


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
