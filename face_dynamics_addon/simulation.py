"""Simulate and Prepare Rig: from a face object and its source to soft keys and a bake."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object, Scene

from ..core.arrays import Floats
from ..core.dynamics import simulation
from ..core.dynamics.rig import Rig, Role, imitate, reduce_rig
from ..core.dynamics.roles import Part, part_of
from ..core.dynamics.shot import STILL, Shot, head_is_loaded, rehearse
from ..core.dynamics.soft_keys import find_soft_keys
from .anatomy import checksum, read_anatomy
from .scene import bakes, keys, source
from .scene.character import companions, key_names
from .scene.copies import own_meshes
from .scene.meshes import read_shapes
from .scene.muscles import muscle_names
from .scene.soft_keys import read_soft_keys
from .settings import FORMAT_VERSION, tissue_settings
from .soft_keys import update_soft_keys

Curves = dict[str, Floats]


@dataclass(frozen=True)
class Outcome:
    summary: str
    warnings: tuple[str, ...] = ()


class _Face:
    """What one press needs of a face object, each part read once."""

    def __init__(self, obj: Object) -> None:
        self.obj = obj
        self.anatomy, digest = read_anatomy(obj)
        self.muscles = muscle_names(obj)
        self.muscle_shapes = self._on_nodes(self.muscles)
        self.made_from = digest + checksum(self.muscle_shapes)
        self.tissue = self.anatomy.moving_tissue(self.muscle_shapes)

    def roles(self) -> dict[str, Role]:
        """The role of every key, in the mesh's order."""
        rulings = {ruling.name: Role[ruling.role] for ruling in tissue_settings(self.obj).key_roles}
        roles = dict(zip(self.anatomy.mesh.names, self.anatomy.roles(rulings), strict=True))
        roles |= {name: Role.EXACT if rulings.get(name) is Role.EXACT else Role.MUSCLE for name in self.muscles}
        roles |= dict.fromkeys(read_soft_keys(self.obj).in_use, Role.SOFT)
        return {name: roles.get(name, Role.APART) for name in key_names(self.obj)}

    def update_soft_keys(self) -> None:
        anatomy = self.anatomy
        update_soft_keys(
            self.obj,
            anatomy.skin,
            self.made_from,
            lambda: find_soft_keys(self.tissue, anatomy.jaws, self.muscle_shapes, anatomy.contacts),
        )

    def rig(self) -> Rig:
        roles = self.roles()
        shapes = dict(zip(self.anatomy.mesh.names, self.anatomy.shapes, strict=True))
        shapes |= zip(self.muscles, self.muscle_shapes, strict=True)
        soft = [name for name in roles if name not in shapes]
        shapes |= zip(soft, self._on_nodes(soft), strict=True)
        ordered = np.array([shapes[name] for name in roles]).reshape(-1, *self.anatomy.skin.points.shape)
        ranges = source.slider_ranges(self.obj)
        return reduce_rig(self.tissue, self.anatomy.contacts, ordered, list(roles.values()), ranges)

    def _on_nodes(self, names: list[str]) -> Floats:
        return read_shapes(self.obj, names)[:, self.anatomy.skin.vertices].astype(float)


def prepare_rig(face: Object) -> Outcome:
    """Add the soft keys now, so that files which link this one can simulate with them."""
    keys.require_editable(face)
    subject = _Face(face)
    with bakes.source_shown(face) as notes:
        subject.update_soft_keys()
    tissue_settings(face).version = FORMAT_VERSION
    return Outcome(f'"{face.name}" has {len(read_soft_keys(face).in_use)} soft keys, ready for linking', tuple(notes))


def simulate(face: Object, scene: Scene) -> Outcome:
    """Bake the scene's frame range, on the face and on the meshes that share its keys."""
    settings = tissue_settings(face)
    controls = settings.controls()
    subject = _Face(face)
    head = subject.anatomy.skin.head
    bakes.check_bakeable([face])
    followers = _followers(face)
    bakes.check_bakeable(followers)

    with bakes.source_shown(face) as notes:
        skull = source.skull_bones(face, subject.anatomy.crown)
        shot, sliders = source.sample_shot(scene, face, skull, followers)
        keyed = {obj: _by_name(obj, values) for obj, values in {face: shot.values[shot.on_frames], **sliders}.items()}
        names = key_names(face)
        still = not shot.moving.any() and not np.ptp(shot.poses[: shot.last + 1], axis=0).any()
        rehearsed = still and bool(subject.muscles) and not any(source.is_keyed(face, name) for name in subject.muscles)
        if rehearsed:
            shot = rehearse(shot, np.array([names.index(name) for name in subject.muscles]))

        roles = subject.roles().values()
        pulling = (shot.values != 0).any(axis=0) & np.array([role is Role.MUSCLE for role in roles], bool)
        shaking = shot.moving & np.array([role is not Role.APART for role in roles], bool)
        stirred = shaking.any() or pulling.any() or head_is_loaded(shot, head)
        if stirred and subject.tissue.softness.any() and not controls.rig_keys_only:
            if not keys.library_of(face):
                notes += own_meshes(face)
                subject.update_soft_keys()
            elif not read_soft_keys(face).in_use:
                notes.append(f"For jiggle beyond the rig's own keys, press Prepare Rig in {keys.library_of(face)}.")
        shot = _for_keys(shot, names, key_names(face))

        rig = subject.rig()
        simulated = _by_name(face, simulation.simulate(rig, shot, controls))
        curves, held = _curves(face, simulated, keyed)
        frames = np.arange(scene.frame_start, scene.frame_end + 1, dtype=float)
        notes += bakes.write_bake(face, frames, curves, held)

    settings.version = FORMAT_VERSION
    if controls.rig_keys_only:
        names = key_names(face)
        face["face_dynamics_kept_share"] = {name: imitate(rig, names.index(name))[1] for name in subject.muscles}
    return Outcome(_summary(len(curves[face]), shot.frames, rehearsed), tuple(notes))


def _followers(face: Object) -> list[Object]:
    """The character's other meshes that share a key with the face, and can be given an action."""
    names = set(key_names(face))
    return [obj for obj in companions(face) if names.intersection(key_names(obj)) and keys.takes_relative_keys(obj)]


def _by_name(obj: Object, values: Floats) -> Curves:
    return dict(zip(key_names(obj), values.T, strict=True))


def _for_keys(shot: Shot, old: list[str], new: list[str]) -> Shot:
    """The shot after soft keys were added or removed."""
    padded = np.column_stack([shot.values, np.zeros(len(shot.values), shot.values.dtype)])
    return replace(shot, values=padded[:, [old.index(name) if name in old else -1 for name in new]])


def _curves(
    face: Object, simulated: Curves, keyed: dict[Object, Curves]
) -> tuple[dict[Object, Curves], dict[Object, dict[str, float]]]:
    """For each mesh: the curves of the keys that move, and the values of those that stay as the source holds them."""
    rest = np.zeros(len(next(iter(simulated.values()), ())))
    changed = {name for name, values in simulated.items() if _differ(values, keyed[face].get(name, rest)[:1])}
    curves: dict[Object, Curves] = {face: {name: values for name, values in simulated.items() if name in changed}}
    for obj in _followers(face):
        curves[obj] = {}
        for name, (least, greatest) in zip(key_names(obj), source.slider_ranges(obj), strict=True):
            own = values = keyed.get(obj, {}).get(name, rest)
            if name in changed:
                aim = keyed[face].get(name, rest)
                if keys.is_carried(obj, name) or not _differ(own, aim):
                    values = simulated[name]
                elif part_of(name) is not Part.UNKNOWN:  # "Key 1" on a shirt is not the face's "Key 1".
                    values = own + simulated[name] - aim if _differ(own, own[:1]) else simulated[name]
            if _differ(values, own[:1]):
                curves[obj][name] = np.clip(values, least, greatest)
    held = {
        obj: {name: float(values[0]) for name, values in keyed[obj].items() if name not in curves[obj]}
        for obj in curves
        if obj in keyed
    }
    return curves, held


def _differ(values: Floats, others: Floats) -> bool:
    return bool(np.abs(values - others).max() > STILL)


def _summary(curves: int, frames: int, rehearsed: bool) -> str:
    if not curves:
        return "Nothing moves yet. Paint a muscle, key a slider or move the head, and simulate again"
    if rehearsed:
        return "Nothing is animated, so each muscle plays in turn. Key their sliders to time them yourself"
    return f"Baked {curves} keys over {frames} frames"
