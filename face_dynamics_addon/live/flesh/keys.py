"""The keys that a face would have after Simulate, as arrays. The face does not get them."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ....core.arrays import Floats, Indices
from ....core.checksum import digest
from ....core.dynamics.reduced_model import ReducedModel
from ...face import cache
from ...face.face import Face
from ...face.soft_key_records import read_soft_keys
from ...properties.tissue import tissue_settings
from ...scene.character import key_names, keys_of, mesh_of
from ...scene.mesh.shape_keys import library_of
from ...simulation.problem import columns_of, keys_as_planned
from ...simulation.soft_keys import plan_soft_keys

_KEPT = 6  # Two faces, each with a still head, a moving one, and a shot that is solved.


@dataclass(frozen=True, eq=False)
class FleshKeys:
    model: ReducedModel
    shapes: Floats
    """(K, n, 3), with the bones' last."""
    columns: Indices
    """For each key, its place among the mesh's own, or -1."""

    def in_order(self, values: Floats) -> Floats:
        """The values (..., keys) of the mesh's own keys, as values of these."""
        return np.concatenate([values, np.zeros((*values.shape[:-1], 1), values.dtype)], axis=-1)[..., self.columns]

    def displacement(self, departures: Floats) -> Floats:
        """(n, 3), from c - a (K,)."""
        return np.tensordot(departures.astype(np.float32), self.shapes, 1)


def read_flesh_keys(face: Face, tolerance: float | None) -> FleshKeys:
    """With soft keys to this tolerance, if there is one and the face may have them."""
    obj = face.obj

    def read() -> FleshKeys:
        own, may_add = key_names(obj), not tissue_settings(obj).rig_keys_only and not library_of(obj)
        with keys_as_planned(face, plan_soft_keys(face, tolerance) if tolerance and may_add else None):
            return FleshKeys(
                face.reduced_model(), face.key_shapes().astype(np.float32), columns_of(own, key_names(obj))
            )

    inputs = digest(
        face.checksum, key_settings(obj), repr(read_soft_keys(obj)), tolerance, face.bones and face.bones.checksum
    )
    return cache.recent("live flesh", inputs, read, _KEPT)


def key_settings(obj: Object) -> list[object]:
    """What the keys depend on, of all that is changed with no operator. It is quick to read."""
    settings, keys = tissue_settings(obj), keys_of(obj)
    blocks = list(keys.key_blocks) if keys else []
    return [
        [len(mesh_of(obj).vertices), settings.fullness, settings.rig_keys_only, settings.head_width],
        [settings.softness_group, settings.mass_group, *((each.name, each.role) for each in settings.key_roles)],
        [
            (key.name, key.slider_min, key.slider_max, key.mute, key.vertex_group, key.relative_key.name)
            for key in blocks
        ],
    ]
