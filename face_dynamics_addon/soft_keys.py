"""Keeping a face's soft keys in step with its tissue and muscles."""

from collections.abc import Callable
from itertools import count, islice

from bpy.types import Object

from ..core.arrays import Floats
from ..core.dynamics.skin import Skin
from ..core.dynamics.soft_keys import RANGE
from .anatomy import write_tissue_keys
from .scene import bakes, keys
from .scene.character import companions, key_names
from .scene.soft_keys import SoftKeyRecord, read_soft_keys, write_soft_keys


def update_soft_keys(face: Object, skin: Skin, made_from: str, compute: Callable[[], Floats]) -> None:
    """Rewrite the soft keys with `compute()` (S, n, 3), unless they were already made from the same things."""
    record = read_soft_keys(face)
    present = [name for name in record.in_use if keys.key_block(face, name)]
    if record.made_from == made_from and len(present) == len(record.in_use):
        return
    shapes = compute()
    protected = [
        name
        for name in present
        if keys.fingerprint(face, name) != record.in_use[name] or bakes.needed_by_kept_bake(face, name)
    ]
    reusable = [name for name in present if name not in protected]
    taken = {name for obj in (face, *companions(face)) for name in key_names(obj)}
    fresh = (name for number in count(1) if (name := f"Soft {number:02}") not in taken)
    names = reusable[: len(shapes)] + list(islice(fresh, max(0, len(shapes) - len(reusable))))

    for name in reusable[len(shapes) :]:
        for obj in (*keys.carriers(face, name), face):
            bakes.drop_key_curves(obj, name)
            keys.remove_key(obj, name)
    write_tissue_keys(face, skin, dict(zip(names, shapes, strict=True)), RANGE)
    in_use = {name: keys.fingerprint(face, name) for name in names}
    write_soft_keys(face, SoftKeyRecord(made_from, in_use, (*record.retired, *protected)))
