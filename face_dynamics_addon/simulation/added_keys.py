"""Naming, replacing and removing the keys that Simulate adds, with none lost that the user has made their own."""

import re
from dataclasses import replace
from itertools import chain, count, islice

from bpy.types import Object

from ...core.arrays import Floats
from ...core.phrases import counted
from ..bakes import baking
from ..bakes.bake_record import source_of
from ..face.anatomy import find_bound_meshes, write_tissue_key
from ..face.face import Face
from ..face.soft_key_records import KeyRecord, Kind, is_sculpted, read_key_record, write_key_record
from ..scene.animation.data_paths import names_in
from ..scene.character import character_meshes, key_names
from ..scene.copies import own_meshes
from ..scene.mesh import shape_keys


def replaceable(obj: Object, kind: Kind) -> list[str]:
    """The keys in use, less those that the user has sculpted or animated, or that a kept bake plays.

    A touch key lasts for one bake only, so one that was renamed is also the user's to keep.
    """
    record = read_key_record(obj, kind)
    present = [name for name in record.in_use if shape_keys.key_block(obj, name)]
    played = names_in(source_of(obj).bag) | baking.keys_in_kept_bakes(obj) if present else set()
    return [
        name
        for name in present
        if (kind is Kind.SOFT or re.fullmatch(r"Touch \d\d+", name))
        and not (name in played or is_sculpted(obj, record, name))
    ]


def next_names(obj: Object, kind: Kind, wanted: int) -> list[str]:
    """Names for so many keys: those that can be replaced, and then ones that no mesh of the character has."""
    taken = {name for mesh in (obj, *character_meshes(obj)) for name in key_names(mesh)}
    fresh = (name for number in count(1) if (name := f"{kind.value.title()} {number:02}") not in taken)
    return list(islice(chain(replaceable(obj, kind), fresh), wanted))


def replace_keys(
    face: Face, kind: Kind, shapes: dict[str, Floats], slider_range: tuple[float, float], record: KeyRecord
) -> list[str]:
    """Write shapes (n, 3), under their `next_names`, in place of the keys in use. Returns notes for the user."""
    obj, skin = face.obj, face.anatomy.skin
    bound_meshes = find_bound_meshes(obj, skin)
    notes = own_meshes(obj, bound_meshes)
    retired, left = _retire(obj, kind, list(shapes))
    for name, shape in shapes.items():
        write_tissue_key(obj, skin, name, shape, slider_range, bound_meshes)
    in_use = {name: shape_keys.fingerprint(obj, name) for name in shapes}
    write_key_record(obj, kind, replace(record, vertices=len(skin.mesh.points), in_use=in_use, retired=retired))
    return notes + left


def remove_keys_of(obj: Object, kind: Kind) -> list[str]:
    """Remove the keys that are `replaceable`, with their copies. Returns notes for the user."""
    notes = own_meshes(obj)
    retired, left = _retire(obj, kind, [])
    write_key_record(obj, kind, KeyRecord(retired=retired))
    return notes + left


def _retire(obj: Object, kind: Kind, reused: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """Remove the replaceable keys that are not reused. Returns all the keys that are the user's, and notes."""
    record, ours = read_key_record(obj, kind), replaceable(obj, kind)
    kept = [name for name in record.in_use if name not in ours and shape_keys.key_block(obj, name)]
    for name in (name for name in ours if name not in reused):
        for mesh in (*shape_keys.driven_meshes(obj, name), obj):
            baking.drop_key_curves(mesh, name)
            shape_keys.remove_key(mesh, name)
    edits = "sculpted or animated" if kind is Kind.SOFT else "sculpted, animated or renamed"
    note = f"{counted(len(kept), f'{kind.value} key')} that you {edits}, or that a kept bake plays, stayed unchanged."
    return (*record.retired, *kept), [note] if kept else []
