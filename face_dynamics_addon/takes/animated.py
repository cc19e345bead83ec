"""The data-blocks that takes animate, and what each of them plays in each take."""

import json
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

import bpy
from bpy.types import ID, Key, NlaStrip, Object

from ...core.errors import FaceDynamicsError, require_readable
from ..bakes.bake_record import source_of
from ..properties.takes import FORMAT_VERSION, TakePart, take_settings
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag, CurvePath
from ..scene.character import armature_of, character_meshes, keys_of
from .strips import live_strips, live_takes, unmuted_strips
from .take_record import chain, earlier_clip, read_record, set_earlier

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
        return [part for part in self._all_parts(take) if not part.is_corrections]

    def corrections(self, take: str) -> TakePart | None:
        """The layer that is added to those, if there is one."""
        return next((part for part in self._all_parts(take) if part.is_corrections), None)

    def _all_parts(self, take: str) -> list[TakePart]:
        return [part for part in take_settings(self.obj).parts if (part.kind, part.take) == (self.kind, take)]

    def add_part(self, take: str, bag: Channelbag | None, in_strip: bool = False) -> TakePart:
        settings = take_settings(self.obj)
        settings.version = FORMAT_VERSION
        part = settings.parts.add()
        part.name, part.take, part.kind, part.in_strip = new_name(), take, self.kind, in_strip
        set_bag(part, bag)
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
        saved = [bag_of_part(part) for part in take_settings(self.obj).parts]
        for bag in (actions.playing(self.owner), *live_takes(self.owner), *saved):
            read_record(bag)

    def source(self) -> tuple[Channelbag | None, list[NlaStrip]]:
        """The active action and the live strips, as they are while no bake shows."""
        if self.kind != "KEYS":
            return actions.playing(self.owner), live_strips(self.owner)
        source = source_of(self.obj)
        return source.bag, unmuted_strips(source.tracks)

    def user_bag(self) -> Channelbag | None:
        """The user's own action, which plays when no take does."""
        return next(map(bag_of_part, self.parts(NO_TAKE)), None)

    def bags(self) -> list[Channelbag]:
        """What the parts play and all that those are laid over, each ahead of what is under it."""
        parts = (part for part in take_settings(self.obj).parts if part.kind == self.kind)
        depths: dict[Channelbag, int] = {}
        for top in map(bag_of_part, parts):
            above = chain(top, until=depths)
            below = depths.get(above[-1], 0) if above else 0
            depths |= {bag: below + depth for depth, bag in enumerate(reversed(above))}
        return sorted(depths, key=lambda bag: -depths[bag])

    def unkeyed(self) -> dict[CurvePath, float]:
        """The values that channels had when the user's own animation last showed."""
        stored = (row for part in self.parts(NO_TAKE) for row in json.loads(part.unkeyed or "[]"))
        return {(path, index): value for path, index, value in stored}

    def set_unkeyed(self, values: dict[CurvePath, float]) -> None:
        for part in self.parts(NO_TAKE):
            part.unkeyed = json.dumps([(*channel, value) for channel, value in values.items()])

    def unshare(self, bag: Channelbag) -> Channelbag:
        """The bag, or a copy in its place if it is linked or another data-block has a use for it."""
        others = (AnimatedID(obj, self.kind) for obj in bpy.data.objects if obj.users)
        others = (other for other in others if other.owner and other.owner != self.owner)
        if not bag.action.library and not any(bag in (actions.playing(each.owner), *each.bags()) for each in others):
            return bag
        copy = actions.copy_bag(bag)
        copy.action.use_fake_user = True
        for above in self.bags():
            if (record := read_record(above)) and earlier_clip(above, record) == bag:
                set_earlier(self.unshare(above).action, record, copy)
        for part in take_settings(self.obj).parts:
            if part.kind == self.kind and bag_of_part(part) == bag:
                set_bag(part, copy)
        for user in (actions.animation_of(self.owner), *nla.strips(self.owner)):
            if user and actions.bag_of(user) == bag:
                actions.assign(user, copy)
        return copy


def carries_animation(takes: Iterable[Channelbag | None]) -> bool:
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


def bag_of_part(part: TakePart) -> Channelbag | None:
    """What a part plays; None for a data-block that had no action."""
    return actions.saved_bag(part.action, part.slot)


def animated_id_of(face: Object, owner: ID) -> AnimatedID:
    """The `AnimatedID` of a data-block, through an object of the face's character if several use it."""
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


def set_bag(part: TakePart, bag: Channelbag | None) -> None:
    """Make the bag what a part plays."""
    part.action, part.slot = (bag.action, bag.slot) if bag else (None, 0)
