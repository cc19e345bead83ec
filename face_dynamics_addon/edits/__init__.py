"""Following edits that were made in Blender itself: renamed keys and bones, applied transforms, a deleted bake.

Muscles, soft keys, roles, links, bakes and takes all refer to keys and bones by name. Each job runs inside `followed`,
which first compares the character with its `inventory` and brings all those references up to date.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.renames import SAME_SHAPE, SIMILAR_SHAPE, find_renames, fit_transform, moved_together
from ..bakes.bake_record import is_deleted, is_unlinked, point_to_bake, stand_in
from ..bakes.switch import open_bake
from ..properties.declaring import handlers
from ..properties.mapping import mapping_settings
from ..scene.animation import actions
from ..scene.animation.data_paths import names_in
from ..scene.character import armature_of, character_meshes
from . import inventory, references
from .inventory import Inventory
from .references import Renaming

P = ParamSpec("P")
T = TypeVar("T")

_UNMOVED = 1e-5  # A matrix this near to the identity is rounding.

_jobs: list[str] = []  # the faces that have a job running


@contextmanager
def followed(face: Object) -> Iterator[None]:
    """Follow the user's edits before the block, and take a new inventory after it. A nested block does neither."""
    if face.name_full in _jobs:
        yield
        return
    handlers["job_starting"](face)
    with _running(face):
        character = _character(face)
        follow(face, character=character)
        try:
            yield
        finally:
            for obj in dict.fromkeys([*character, *_boards(face)]):  # The job may have found a board.
                inventory.update_inventory(obj, references.sharers(obj), reshaped=())


def follows_edits(job: Callable[Concatenate[Object, P], T]) -> Callable[Concatenate[Object, P], T]:
    """Run a function, whose first argument is a face, inside `followed`."""

    @wraps(job)
    def run(face: Object, /, *arguments: P.args, **options: P.kwargs) -> T:
        with followed(face):
            return job(face, *arguments, **options)

    return run


def catch_up(face: Object) -> None:
    """Follow the user's edits now, unless a job is running: then the edits are that job's."""
    if not _jobs and face.type == "MESH" and face.mode != "EDIT":
        with _running(face):
            follow(face)


def follow(face: Object, known: Mapping[str, str] | None = None, character: list[Object] | None = None) -> None:
    """Bring all references up to date, and store the inventory. `known` has renames that we made on the face."""
    character = character or _character(face)
    edited = [not inventory.is_unchanged(obj) or is_unlinked(obj) or is_deleted(obj) for obj in character]
    if not any(edited):
        return
    renamings: list[Renaming] = []
    for obj, is_edited in zip(character, edited, strict=True):  # The face is first, so that its copies can follow it.
        copied = renamings[0].copies.get(obj, {}) if renamings else dict(known or {})
        if copied and inventory.is_unchanged(obj, copied):  # We renamed them, so nothing has to be recognised.
            former = {new: old for old, new in copied.items()}
            renamings.append(Renaming(obj, copied, [former.get(name, name) for name in inventory.names_of(obj)]))
            references.rename(renamings[-1], is_face=obj == face)
            inventory.update_inventory(obj, references.sharers(obj), reshaped=copied.values())
        elif is_edited or copied:
            renamings.append(_follow_one(obj, copied, is_face=obj == face))
        else:
            renamings.append(Renaming(obj, {}, inventory.names_of(obj)))
    references.rename_links(face, renamings)


def _follow_one(obj: Object, known: dict[str, str], is_face: bool) -> Renaming:
    before, unlinked = inventory.read_inventory(obj), is_unlinked(obj)
    after = inventory.take_inventory(obj) if before.items or len(before.anchors) else before  # It is seen first now.
    if deleted := is_deleted(obj):  # The stand-in follows renames as the bake would have.
        point_to_bake(obj, stand_in(obj))
    transform = _transform(before, after)
    renaming = Renaming(obj, _recognise(obj, before, after, transform, known), list(before.items))
    if renaming.names:
        references.rename(renaming, is_face)
    if obj.type == "MESH" and np.abs(transform - np.eye(4))[:3, :3].max() > _UNMOVED:
        references.transform(obj, transform[:3, :3])
        if moved_together(before.items, after.items, transform):
            references.unapply_pose(obj, transform)
    if obj.type == "ARMATURE" and abs((scale := abs(np.linalg.det(transform)) ** (1 / 3)) - 1) > _UNMOVED:
        references.scale_poses(obj, scale)
    if deleted:
        open_bake(obj).discard()
    elif unlinked:
        open_bake(obj).hide()
    inventory.update_inventory(obj, references.sharers(obj), reshaped=None)
    return renaming


def has_renames(face: Object) -> bool:
    """Whether keys or bones were renamed that `follow` has yet to follow. It changes nothing."""
    pairs = (
        (obj, inventory.read_inventory(obj), inventory.take_inventory(obj))
        for obj in _character(face)
        if not inventory.is_unchanged(obj)
    )
    return face.name_full not in _jobs and any(_recognise(*each, _transform(*each[1:]), {}) for each in pairs)


@follows_edits
def note_shapes(face: Object, names: Collection[str]) -> None:
    """Have the inventory read these keys of the face again. It reads by itself only those that are new."""
    inventory.update_inventory(face, references.sharers(face), names)


@contextmanager
def _running(face: Object) -> Iterator[None]:
    _jobs.append(face.name_full)
    try:
        yield
    finally:
        _jobs.pop()


def _character(face: Object) -> list[Object]:
    """The face, and the other objects that have keys or bones."""
    others = dict.fromkeys([*character_meshes(face), armature_of(face), *_boards(face)])
    return [face, *(obj for obj in others if obj and obj != face and inventory.holder_of(obj) and obj.mode != "EDIT")]


def _boards(face: Object) -> list[Object]:
    """The other armatures whose bones the face's poses move."""
    named = (each.object for each in mapping_settings(face).objects)
    return [obj for obj in named if obj and obj.type == "ARMATURE" and obj.mode != "EDIT"]


def _transform(before: Inventory, after: Inventory) -> Floats:
    return fit_transform(before.anchors, after.anchors) if before.vertices == after.vertices else np.eye(4)


def _recognise(
    obj: Object, before: Inventory, after: Inventory, transform: Floats, known: dict[str, str]
) -> dict[str, str]:
    olds = {name: item for name, item in before.items.items() if name not in known}
    news = {name: item for name, item in after.items.items() if name not in known.values()}
    if before.vertices != after.vertices:
        olds = {name: replace(item, shape=None) for name, item in olds.items()}
    tolerance = SIMILAR_SHAPE if obj.type == "MESH" else SAME_SHAPE  # Any two bones of a face are near each other.
    return known | find_renames(olds, news, transform, names_in(actions.playing(inventory.holder_of(obj))), tolerance)
