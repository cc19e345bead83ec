"""A face object made ready for the motion law: its tissue, the roles of its keys, and its soft keys."""

from functools import cached_property

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.checksum import checksum
from ...core.dynamics.reduced_model import ReducedModel, Role, reduce_model
from ...core.geometry.surface import lengths, unit
from ..properties.tissue import tissue_settings
from ..scene.armature.joints import Joint
from ..scene.character import key_names
from ..scene.mesh.reading import read_shapes
from ..scene.mesh.shape_keys import slider_ranges
from . import cache
from .anatomy import read_anatomy
from .muscle_records import muscle_names
from .soft_key_records import read_soft_keys


class Face:
    """Read once for one job. Making one changes nothing, and raises if the mesh cannot be simulated."""

    def __init__(self, obj: Object) -> None:
        self.obj = obj
        self.anatomy, self.checksum = read_anatomy(obj)
        self.muscles = muscle_names(obj)
        self.muscle_shapes = self._on_nodes(self.muscles)
        self.tissue = self.anatomy.moving_tissue(self.muscle_shapes)

    def roles(self) -> dict[str, Role]:
        """The role of every key, in the mesh's order."""
        overrides = {override.name: Role[override.role] for override in tissue_settings(self.obj).key_roles}
        roles = dict(zip(self.anatomy.mesh.names, self.anatomy.roles(overrides), strict=True))
        roles |= {name: Role.EXACT if overrides.get(name) is Role.EXACT else Role.MUSCLE for name in self.muscles}
        roles |= dict.fromkeys(read_soft_keys(self.obj).in_use, Role.SOFT)
        return {name: roles.get(name, Role.APART) for name in key_names(self.obj)}

    def reduced_model(self) -> ReducedModel:
        """The tissue, reduced to the keys that the mesh has now."""
        roles = self.roles()
        shapes = dict(zip(self.anatomy.mesh.names, self.anatomy.shapes, strict=True))
        shapes |= zip(self.muscles, self.muscle_shapes, strict=True)
        soft = [name for name in roles if name not in shapes]
        shapes |= zip(soft, self._on_nodes(soft), strict=True)
        ordered = np.array([shapes[name] for name in roles]).reshape(-1, *self.anatomy.skin.points.shape)
        given = ordered, list(roles.values()), slider_ranges(self.obj)
        known = self.checksum + checksum(self.muscle_shapes, *given)
        return cache.recent("reduced model", known, lambda: reduce_model(self.tissue, self.anatomy.contacts, *given), 2)

    @cached_property
    def forward(self) -> Floats:
        """(3,): where the face looks, in its mesh's space: towards the parts that its keys move or, with none, -Y."""
        skin = self.anatomy.skin
        axis = np.cross(np.eye(3)[skin.head.side], skin.head.up)
        middle = np.average(skin.points, axis=0, weights=skin.areas * skin.freedom)
        motion = lengths(self.anatomy.shapes).sum(axis=0) * skin.areas
        lean = motion @ (skin.points - middle) @ axis or -(Joint(self.obj).rest_matrix()[1, :3] @ axis)
        return np.asarray(-axis if lean < 0 else axis)

    def axes(self, poses: Floats) -> Floats:
        """(..., 3, 3): the face's left, up and forward in the world, as columns, under poses (..., 3 or 4, 4)."""
        up, forward = (unit(poses[..., :3, :3] @ way) for way in (self.anatomy.skin.head.up, self.forward))
        return np.stack([np.cross(up, forward), up, forward], axis=-1)

    def _on_nodes(self, names: list[str]) -> Floats:
        return read_shapes(self.obj, names)[:, self.anatomy.skin.vertices].astype(float)
