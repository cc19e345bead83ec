"""Following edits that were made in Blender itself: renamed keys and bones, applied transforms, a deleted bake.

Muscles, soft keys, roles, links, bakes and takes all refer to keys and bones by name. Each job runs inside `followed`,
which first compares the character with its `inventory` and brings all those references up to date.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.renames import SAME_SHAPE, SIMILAR_SHAPE, find_renames, fit_transform, moved_together
from ..bakes.bake_record import is_unlinked, point_to_bake, stand_in
from ..bakes.switch import open_bake
from ..scene.animation import actions
from ..scene.animation.data_paths import names_in
from ..scene.character import armature_of, character_meshes
from . import references
from .inventory import Inventory, holder_of, read_inventory, store_inventory, take_inventory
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
    with _running(face):
        follow(face)
        try:
            yield
        finally:
            remember(face)


def follows_edits(job: Callable[Concatenate[Object, P], T]) -> Callable[Concatenate[Object, P], T]:
    """Run a function, whose first argument is a face, inside `followed`."""

    @wraps(job)
    def run(face: Object, /, *arguments: P.args, **options: P.kwargs) -> T:
        with followed(face):
            return job(face, *arguments, **options)

    return run


def merge_edits(face: Object) -> None:
    """Follow the user's edits now, unless a job is running: then the edits are that job's."""
    if not _jobs and face.type == "MESH" and face.mode != "EDIT":
        with _running(face):
            follow(face)


def follow(face: Object, known: Mapping[str, str] | None = None) -> None:
    """Bring all references up to date, and store the inventory. `known` has renames that we made on the face."""
    renamings: list[Renaming] = []
    for obj in _character(face):  # The face is first, because its muscles' copies are renamed after it.
        before, after = read_inventory(obj), take_inventory(obj)
        unlinked = is_unlinked(obj)
        if deleted := stand_in(obj):  # It follows renames as the bake would have.
            point_to_bake(obj, deleted)
        transform = _transform(before, after)
        copied = {old: new for each in renamings[:1] for old, new in each.copies.get(obj, {}).items()}
        names = _recognise(obj, before, after, transform, dict(known or {}) if obj == face else copied)
        renaming = Renaming(obj, names, before.items)
        if names:
            references.rename(renaming, is_face=obj == face)
        if obj.type == "MESH" and np.abs(transform - np.eye(4))[:3, :3].max() > _UNMOVED:
            references.transform(obj, transform[:3, :3])
            if moved_together(before.items, after.items, transform):
                references.unapply_pose(obj, transform)
        if deleted:
            open_bake(obj).discard()
        elif unlinked:
            open_bake(obj).hide()
        renamings.append(renaming)
        _store(obj, take_inventory(obj) if names or deleted or unlinked else after)
    references.rename_links(face, renamings)


def has_renames(face: Object) -> bool:
    """Whether keys or bones were renamed that `follow` has yet to follow. It changes nothing."""
    pairs = ((obj, read_inventory(obj), take_inventory(obj)) for obj in _character(face))
    return face.name_full not in _jobs and any(_recognise(*each, _transform(*each[1:]), {}) for each in pairs)


def remember(face: Object) -> None:
    """Store the character's inventory as it is now."""
    for obj in _character(face):
        _store(obj, take_inventory(obj))


@contextmanager
def _running(face: Object) -> Iterator[None]:
    _jobs.append(face.name_full)
    try:
        yield
    finally:
        _jobs.pop()


def _character(face: Object) -> list[Object]:
    """The face, and the other objects that have keys or bones."""
    others = (
        obj for obj in (*character_meshes(face), armature_of(face)) if obj and holder_of(obj) and obj.mode != "EDIT"
    )
    return [face, *others]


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
    return known | find_renames(olds, news, transform, names_in(actions.playing(holder_of(obj))), tolerance)


def _store(obj: Object, inventory: Inventory) -> None:
    for user in references.sharers(obj):
        store_inventory(user, inventory)
