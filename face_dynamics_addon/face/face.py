"""A face object made ready for the motion law: its tissue, the roles of its keys, and its soft keys."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.checksum import checksum
from ...core.dynamics.bone_motion import BoneMotion
from ...core.dynamics.contact import Contacts
from ...core.dynamics.flesh.flesh_map import FleshMap, guess_flesh
from ...core.dynamics.flesh.reduced_flesh import reduce_flesh
from ...core.dynamics.reduced_model import THIN, ReducedModel, Role, moves_thin_skin, reduce_model
from ...core.dynamics.softness import face_keys
from ...core.dynamics.tissue import BONE, Tissue
from ...core.dynamics.touch.touched_skin import TouchedSkin
from ...core.fitting.flesh_depth import human_flesh
from ...core.geometry.surface import lengths, smoothstep, unit
from ..properties.tissue import tissue_settings
from ..scene.armature.joints import Joint
from ..scene.character import key_names
from ..scene.mesh.reading import read_shapes
from ..scene.mesh.shape_keys import library_of, slider_ranges
from . import cache
from .anatomy import read_anatomy
from .muscle_records import muscle_names
from .painted_softness import read_painted_softness
from .soft_key_records import read_soft_keys

_USUAL_FORWARD = np.array([1, -1, 1])  # along whichever axis a mesh looks: -Y if Z is up, and +Z if Y is


class Face:
    """Read once for one job. Making one changes nothing, and raises if the mesh cannot be simulated."""

    def __init__(self, obj: Object, bones: BoneMotion | None = None) -> None:
        """With `bones`, what they do in one shot counts as further keys, after the mesh's own."""
        self.obj = obj
        self.anatomy, shape = read_anatomy(obj)
        self.bones = bones or BoneMotion.at_rest(len(self.anatomy.skin.points))
        self.muscles = muscle_names(obj)
        self.muscle_shapes = self._on_nodes(self.muscles)
        self._fullness, self._painted = tissue_settings(obj).controls().fullness, read_painted_softness(obj)
        self.checksum = shape + checksum(self.muscle_shapes, self._fullness, self._painted)
        """Of all that the tissue is made from, bones apart."""

    @cached_property
    def jaws(self) -> Floats:
        """(J, n, 3): the main ways in which the jaw moves, by a bone or else by keys."""
        return self.bones.jaw[:2] if len(self.bones.jaw) else self.anatomy.jaws

    @cached_property
    def contacts(self) -> Contacts:
        jaw = self.bones.jaw[:2]
        return cache.derived(self.anatomy, "contacts" + checksum(jaw), partial(self.anatomy.contacts_with, jaw))

    @cached_property
    def bone_movements(self) -> Floats:
        """(S, n, 3): the shapes in which bones overshoot. Lids do not, nor does thin skin while a take plays."""
        if not (len(self.bones.others) or self.bones.repertoire):
            return self.bones.others
        fleshy = smoothstep(self.base_softness, THIN, THIN / 2) if self.bones.tracked else 1
        return self.bones.principal_movements(self.anatomy.skin.areas, fleshy * (1 - self._flesh_map.lids))

    @property
    def base_softness(self) -> Floats:
        """(n,): the softness of the flesh, apart from what the animator has painted."""
        return self._unpainted_flesh.softness

    @cached_property
    def softness(self) -> Floats:
        """(n,): from 0 on bone to 1 in the loosest flesh."""
        if self._painted is None:
            return self.base_softness
        return np.clip(self.base_softness + self._painted[self.anatomy.skin.vertices], 0, 1)

    @cached_property
    def flesh_tissue(self) -> Tissue:
        """The tissue that the head, gravity and the jaw shake."""
        return replace(self._unpainted_flesh, softness=self.softness)

    @property
    def flesh_depth(self) -> Floats:
        """(n,): as in a `FleshMap`, for this face's fullness."""
        return self._flesh_map.filled(self._fullness).depth

    @cached_property
    def expression_tissue(self) -> Tissue:
        """The tissue in which keys, muscles and bones overshoot. Where flesh is painted firmer, so is this."""
        tissue = self.anatomy.expression_tissue(np.concatenate([self.muscle_shapes, self.bone_movements]))
        if self._painted is None:
            return tissue
        firming = np.minimum((self.softness + BONE) / (self.base_softness + BONE), 1)
        return replace(tissue, softness=tissue.softness * firming)

    def roles(self) -> dict[str, Role]:
        """The role of every key, in the mesh's order."""
        overrides = {override.name: Role[override.role] for override in tissue_settings(self.obj).key_roles}
        roles = dict(zip(self.anatomy.mesh.names, self.anatomy.roles(overrides), strict=True))
        roles |= {name: Role.EXACT if overrides.get(name) is Role.EXACT else Role.MUSCLE for name in self.muscles}
        roles |= dict.fromkeys(read_soft_keys(self.obj).in_use, Role.SOFT)
        return {name: roles.get(name, Role.APART) for name in key_names(self.obj)}

    def reduced_model(self) -> ReducedModel:
        """The tissue, reduced to the keys that the mesh has now."""
        roles, ordered = self.roles(), self.key_shapes()
        after_keys = 0, len(self.bones.roles)
        given = ordered, [*roles.values(), *self.bones.roles], np.pad(slider_ranges(self.obj), (after_keys, (0, 0)))
        rig_keys_only = tissue_settings(self.obj).rig_keys_only
        overruled = np.pad(np.isin(list(roles), tissue_settings(self.obj).key_roles.keys()), after_keys)
        may_add_keys = not rig_keys_only and not library_of(self.obj)

        def reduce() -> ReducedModel:
            model = reduce_model(self.expression_tissue, self.contacts, *given)
            carriers = model.keys(Role.SOFT) & (not rig_keys_only)
            if not carriers.any() and not may_add_keys:
                carriers = model.keys(Role.SIMULATED) | (model.keys(Role.MUSCLE) & (not rig_keys_only))
            if not carriers.any():
                return model
            flesh = reduce_flesh(self.flesh_tissue, self.flesh_depth, ordered, carriers)
            return replace(model, flesh=flesh, on_bone=moves_thin_skin(self.flesh_tissue, ordered) & ~overruled)

        inputs = checksum(*given, rig_keys_only, may_add_keys, overruled, self.bone_movements)
        return cache.recent("reduced model", self.checksum + inputs, reduce, 2)

    def touched_skin(self) -> TouchedSkin:
        """What `simulate_touch` needs of the face, with the keys that the mesh has now. It holds no Blender data."""
        return TouchedSkin(self.flesh_tissue, self.flesh_depth, self.contacts, self.key_shapes(), self.bones)

    @cached_property
    def forward(self) -> Floats:
        """(3,): where the face looks, in its mesh's space.

        That is towards the parts that its keys move. With none, it is where a human face is found, or else along -Y.
        """
        axis, lean = self._lean
        if not lean and self._human:
            return self._human[0]
        return np.asarray(-axis if (lean or -(Joint(self.obj).rest_matrix()[1, :3] @ axis)) < 0 else axis)

    def axes(self, poses: Floats) -> Floats:
        """(..., 3, 3): the face's left, up and forward in the world, as columns, under poses (..., 3 or 4, 4)."""
        up, forward = (unit(poses[..., :3, :3] @ way) for way in (self.anatomy.skin.head.up, self.forward))
        return np.stack([np.cross(up, forward), up, forward], axis=-1)

    @cached_property
    def _flesh_map(self) -> FleshMap:
        """It depends on the mesh alone, and not on how the object is turned at this frame."""
        if self._human:
            return self._human[1]
        given = self.anatomy.skin, self._likely_forward, self.jaws, self.contacts, self.muscle_shapes
        return cache.recent("guessed flesh", self.checksum + checksum(self.jaws), partial(guess_flesh, *given), 2)

    @cached_property
    def _human(self) -> tuple[Floats, FleshMap] | None:
        """The direction (3,) in which a human face is found, and its flesh. Without keys, both ways are tried."""

        def fit() -> tuple[Floats, FleshMap] | None:
            ways = [self._likely_forward] if self._lean[1] else [self._likely_forward, -self._likely_forward]
            return next(((way, flesh) for way in ways if (flesh := human_flesh(self.anatomy.skin, way))), None)

        return cache.derived(self.anatomy, "flesh", fit)

    @property
    def _likely_forward(self) -> Floats:
        axis, lean = self._lean
        return -axis if (lean or axis @ _USUAL_FORWARD) < 0 else axis

    @cached_property
    def _lean(self) -> tuple[Floats, float]:
        """The mesh's axis (3,) from back to front or the reverse, and how far along it the face's keys move it."""
        skin = self.anatomy.skin
        axis = np.cross(np.eye(3)[skin.head.side], skin.head.up)
        middle = np.average(skin.points, axis=0, weights=skin.areas * skin.freedom)
        ways = lengths(self.anatomy.shapes[face_keys(skin)]).sum(axis=0)
        return axis, float(ways * skin.areas @ (skin.points - middle) @ axis)

    @cached_property
    def _unpainted_flesh(self) -> Tissue:
        return self.anatomy.flesh_tissue(self._flesh_map, self._fullness)

    def key_shapes(self) -> Floats:
        """(K, n, 3): every key on the skin's nodes, in the mesh's order, and then the bones' shapes."""
        names = key_names(self.obj)
        shapes = dict(zip(self.anatomy.mesh.names, self.anatomy.shapes, strict=True))
        shapes |= zip(self.muscles, self.muscle_shapes, strict=True)
        added = [name for name in names if name not in shapes]
        shapes |= zip(added, self._on_nodes(added), strict=True)
        ordered = [*(shapes[name] for name in names), *self.bones.shapes]
        return np.array(ordered).reshape(-1, *self.anatomy.skin.points.shape)

    def _on_nodes(self, names: list[str]) -> Floats:
        return read_shapes(self.obj, names)[:, self.anatomy.skin.vertices].astype(float)
