"""Add Facial Muscles: the face model's expressions on a bare head, as muscles, a jaw and eyelids."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.channels import CHANNELS
from ..core.errors import FaceDynamicsError
from ..core.fitting.landmark_detection import carry_landmarks
from ..core.fitting.registration import FittedFace, find_landmarks, fit_face
from ..core.geometry.orientation import transform_points
from ..core.geometry.surface import lengths, unit
from ..core.geometry.surface_fields import barycentric_weights
from ..core.retarget.schemes.facial_muscles import MUSCLES
from ..core.skin.head import measure_head
from . import muscles
from .edits import follows_edits
from .face.anatomy import find_bound_meshes, painting_tissue, read_anatomy
from .retarget.binding import bind
from .scene.armature.joints import Joint
from .scene.character import character_meshes, key_names, mesh_of
from .scene.mesh import shape_keys
from .scene.mesh.posed import posed_points, require_visible
from .scene.mesh.reading import read_mesh, require_whole
from .scene.mesh.up import likely_up, remember_up

EXACT_KEYS = {
    channel: re.sub(r"^(Eye.*) ([LR])(eft|ight)$", r"\1 \2", re.sub("(?=[A-Z])", " ", channel).title())
    for channel in CHANNELS
    if channel.startswith(("eye", "jaw", "mouthClose"))
}
"""The plain key, such as "Eye Blink L" or "Jaw Open", of each channel that has no muscle."""

MOST_VERTICES = 500_000
"""The keys and forces take a kilobyte for each."""

_LEAST_MOTION = 0.0003  # metres on a real head; another mesh gets no key that moves it less


class Figure:
    """A face's mesh in the world, at rest and as it is posed now."""

    def __init__(self, face: Object) -> None:
        require_whole(face)
        require_visible(face)
        if (count := len(mesh_of(face).vertices)) > MOST_VERTICES:
            raise FaceDynamicsError(
                f'"{face.name}" has {count:,} vertices, and the limit is {MOST_VERTICES:,}. Decimate or remesh it.'
            )
        self.mesh = read_mesh(face, [])
        self.head = measure_head(self.mesh, likely_up(face, self.mesh.points))
        self.matrix = Joint(face).rest_matrix()[:3]
        if not np.linalg.det(self.matrix[:, :3]):
            raise FaceDynamicsError(f'"{face.name}" is scaled to nothing. Give it a scale above zero.')
        self.rest = transform_points(self.mesh.points, self.matrix)
        self.posed = posed_points(face, np.arange(len(self.rest)))

    def find_landmarks(self) -> Floats | None:
        """(8, 3) on the posed face, if a face is found on one of the mesh's sides."""
        linear = self.matrix[:, :3]
        ups = [self.head.up, *(axis for axis in np.eye(3)[[2, 1]] if (axis != self.head.up).any())]
        for up in ups:
            forwards = [unit(linear @ axis) for axis in (*np.eye(3), *-np.eye(3)) if not axis @ up]
            for forward in sorted(forwards, key=lambda way: way[1]):  # Most characters face -Y.
                if (found := find_landmarks(self.rest, self.mesh.triangles, linear @ up, forward)) is not None:
                    return carry_landmarks(found, self.rest, self.posed, self.mesh.triangles)
        return None

    def at_rest(self, landmarks: Floats) -> Floats:
        """Where landmarks (8, 3) on the posed face are at rest."""
        return carry_landmarks(landmarks, self.posed, self.rest, self.mesh.triangles)

    def mirrored(self, place: Floats) -> Floats:
        """(3,): the same place on the other side of the posed face."""
        points, triangles = self.mesh.points, self.mesh.triangles
        local = barycentric_weights(self.posed, triangles, place[None]) @ points
        return np.asarray(barycentric_weights(points, triangles, self.head.mirror(local)) @ self.posed)[0]


@dataclass(frozen=True)
class Added:
    """The names of the new keys, and what the user should know."""

    muscles: list[str]
    exact_keys: list[str]
    notes: list[str]


@follows_edits
def add_facial_muscles(face: Object, landmarks: Floats | None = None) -> Added:
    """Give a head a muscle or a key for each channel that it cannot play yet.

    `landmarks` (8, 3) are in world space, on the character as it is posed. Without them they are looked for.
    """
    shape_keys.require_editable(face)
    figure = Figure(face)
    parts = _head_parts(face)
    played = _played_channels(face, parts)
    exact = {channel: name for channel, name in EXACT_KEYS.items() if channel not in played[face]}
    named = {channel: name for channel, name in MUSCLES.items() if channel not in played[face]}
    if not exact and not named:
        raise FaceDynamicsError(f'"{face.name}" already plays every channel. Import a take, or paint more muscles.')
    for name in (*exact.values(), *named.values()):
        if name in key_names(face):
            raise FaceDynamicsError(f'"{face.name}" has a key "{name}" that plays no channel. Map it, or rename it.')
    if landmarks is None and (landmarks := figure.find_landmarks()) is None:
        raise FaceDynamicsError(f'No face was found on "{face.name}". Select the head, and give its landmarks.')
    if not np.isfinite(landmarks).all():
        raise FaceDynamicsError("A landmark is NaN or infinite. Give points on the face, in world space.")
    fitted, spans = _fit([face, *parts], figure.at_rest(landmarks))
    read_anatomy(face)  # Whatever would stop the muscles stops the job before its first key.
    for obj in character_meshes(face):
        read_mesh(obj, key_names(obj))

    muscles.drop_deleted_muscles(face)
    to_local = {obj: np.linalg.pinv(Joint(obj).rest_matrix()[:3, :3]).T for obj in spans}
    remember_up(face, figure.mesh.points, np.linalg.solve(fitted.to_head.matrix.T, (0, 1, 0)) @ to_local[face])
    for channel, name in exact.items():
        offsets = fitted.offsets(channel)
        shape_keys.write_key(face, name, offsets[spans[face]] @ to_local[face], (0, 1))
        for obj in parts:
            is_moved = lengths(offsets[spans[obj]] @ fitted.to_head.matrix).max() > _LEAST_MOTION
            if is_moved and channel not in played[obj] and not shape_keys.key_block(obj, name):
                shape_keys.write_key(obj, name, offsets[spans[obj]] @ to_local[obj], (0, 1))
                shape_keys.drive_copy(face, obj, name)
    tissue = painting_tissue(face)  # with the jaw and the lids, which it is softer around
    bound = find_bound_meshes(face, tissue.skin)
    for channel, name in named.items():
        shape = (fitted.offsets(channel)[spans[face]] @ to_local[face])[tissue.skin.vertices]
        muscles.muscle_from_shape(face, tissue, name, shape, bound)
    bind(face).store_links()

    notes = [f"The {part} has no opening, so its skin stretches instead of parting." for part in fitted.sealed]
    if kept := len(played[face] & {*EXACT_KEYS, *MUSCLES}):
        notes.append(f"{kept} channels keep the keys that already play them.")
    return Added(list(named.values()), list(exact.values()), notes)


def _played_channels(face: Object, parts: list[Object]) -> dict[Object, set[str]]:
    """For each mesh: the channels that move it now, through its own keys or the rig's properties."""
    routing = bind(face).routing
    rig, keyed = routing.rig, [link for link, _ in routing.links if link.kind == "KEY"]
    moving = {link for link in keyed if rig.movement(link.target)}
    by_driver = {link.channel for link, at in routing.links if link not in moving and rig.is_read(at.sliders())}
    return {obj: by_driver | {link.channel for link in keyed if rig.moves(obj, link.target)} for obj in (face, *parts)}


def _fit(objects: list[Object], landmarks: Floats) -> tuple[FittedFace, dict[Object, slice]]:
    """Fit to all the meshes as one, at rest in the world; and say which vertices are whose."""
    points, triangles, spans, start = [], [], {}, 0
    for obj in objects:
        mesh = read_mesh(obj, [])
        points.append(transform_points(mesh.points, Joint(obj).rest_matrix()))
        triangles.append(mesh.triangles + start)
        spans[obj] = slice(start, start := start + len(mesh.points))
    return fit_face(np.vstack(points), np.vstack(triangles), landmarks), spans


def _head_parts(face: Object) -> list[Object]:
    """The character's other meshes that can take keys of their own."""
    found = character_meshes(face)
    users = Counter(mesh_of(obj) for obj in (face, *found))
    editable = filter(shape_keys.takes_new_keys, found)
    return [obj for obj in editable if users[mesh_of(obj)] == 1 and len(mesh_of(obj).polygons)]
