"""A face model from a folder of registered scans."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats, Indices
from ..channels import CHANNELS, opposite
from ..errors import FaceDynamicsError
from ..geometry.raster import outer_vertices
from ..geometry.surface import lengths, smoothstep, vertex_normals
from ..progress import Progress, no_progress
from .building import NOSE_TIP, STILL, build_model, face_weights, fit_similarity
from .face_model import FaceModel, triangulated
from .head_space import to_head_space
from .mesh_files import read_mesh, read_vertices
from .scan_folders import PersonScans, find_people

MOST_VERTICES = 50_000
MOST_PEOPLE_TIMES_VERTICES = 3_000_000  # each costs 312 bytes for 52 channels
FEW_PEOPLE = 20

_HEAD = np.array([(-0.13, -0.14, -0.17), (0.13, 0.2, 0.2)])  # metres; the corners of the box that is kept
_NOSE = 0.025  # metres within which the foremost vertex counts as the nose tip
_LEAST_JAW = 1e-3  # the share of a scan's extent that an opening jaw moves
_MIDLINE = 0.012  # metres each side of it, over which a shape of both sides is split
_SKULL = 0.35  # the share of the upper face that any expression leaves where it was
_STABILISING_STEPS = 10
_UNREGISTERED = 0.02  # metres, root mean square, that no face lies from another, nor an expression from its neutral
_SAME_ORDER = "Scans must be registered: the same vertices, in the same order, in every file."


@dataclass(frozen=True)
class _Topology:
    """What all the scans share, taken from the first neutral."""

    source: Path
    count: int
    """The number of vertices in a file."""
    kept: Indices
    """(N,): those of the head."""
    polygons: Indices
    points: Floats
    """(N, 3), in the head's space."""
    weights: Floats
    """(N,): the area of face that each vertex stands for."""

    def read(self, path: Path) -> Floats:
        return _read_like(path, self.source, self.count)[self.kept]

    def check(self, path: Path, differences: Floats) -> None:
        if not np.average(lengths(differences) ** 2, weights=self.weights) < _UNREGISTERED**2:
            raise FaceDynamicsError(f"{path} does not match {self.source} vertex for vertex. {_SAME_ORDER}")


def model_from_scans(folder: Path, progress: Progress = no_progress) -> tuple[FaceModel, list[str]]:
    """The model, and notes on it for the user."""
    people = find_people(folder)
    topology = _topology_of(people)
    neutrals = np.empty((len(people), *topology.points.shape), np.float32)
    scanned: dict[str, dict[int, Floats]] = defaultdict(dict)
    swapped = np.zeros(len(people), bool)
    for index, person in enumerate(people):
        neutrals[index], expressions, swapped[index] = _read_person(person, topology)
        for channel, offsets in expressions.items():
            scanned[channel][index] = offsets.astype(np.float16)
        progress("Reading people", index + 1, len(people))
    if neutrals.std(axis=0).max() < STILL:
        raise FaceDynamicsError(f"Everybody in {folder} has the same face. A model needs people who differ.")

    mean = neutrals.mean(axis=0)
    neutrals += (NOSE_TIP - mean[mean[:, 2].argmax()]) * (0, 1, 1)

    def offsets_of(channel: str) -> Floats:
        present, offsets = list(scanned[channel]), np.array(list(scanned[channel].values()), np.float32)
        everybody = np.tile(offsets.mean(axis=0), (len(people), 1, 1))
        everybody[present] = offsets
        return everybody

    model = build_model(topology.polygons, neutrals, list(scanned), offsets_of)
    gaps = {
        "Not in the scans, so not tracked": [c for c, has in zip(CHANNELS, model.has_channel, strict=True) if not has],
        "Some people lack these, and get the others' average": [c for c in scanned if len(scanned[c]) < len(people)],
        "Files left out, as their names are no channel": sorted(
            {stem for person in people for stem in person.files.keys() - {link.target for link in person.links}}
        ),
    }
    notes = [f"{heading}: {', '.join(names)}." for heading, names in gaps.items() if names]
    if swapped.any():
        notes.append(f"The Left shapes of {swapped.sum()} people were on their right, so their sides are swapped.")
    if len(people) < FEW_PEOPLE:
        notes.append(f"A model of {len(people)} people suits those people. The shipped one fits strangers better.")
    return model, notes


def _topology_of(people: list[PersonScans]) -> _Topology:
    jaws = [(person, link) for person in people for link in person.links if link.channel == "jawOpen"]
    if not jaws:
        raise FaceDynamicsError("Nobody has a jawOpen scan, which shows where the face is. Add one, as jawOpen.obj.")
    person, link = jaws[0]
    source, jaw = person.neutral, person.files[link.target]
    points, polygons = read_mesh(source)
    most = min(MOST_VERTICES, MOST_PEOPLE_TIMES_VERTICES // len(people))
    if len(points) > most:
        raise FaceDynamicsError(
            f"{source} has {len(points):,} vertices, and the limit for {len(people)} people is {most:,}. "
            "Register the scans to a coarser mesh."
        )
    opening = _stabilised(_read_like(jaw, source, len(points)), points, np.ones(len(points))) - points
    if lengths(opening).max() <= _LEAST_JAW * np.ptp(points, axis=0).max():
        raise FaceDynamicsError(f"{jaw} does not differ from {source}. Export it with the jaw open.")
    onto = to_head_space(points, triangulated(polygons), opening)
    if onto is None:
        raise FaceDynamicsError(
            f"No human face was found in {source} and {jaw.name}. They must reach from brows to chin. {_SAME_ORDER}"
        )

    points = onto.apply(points)
    inside = ((points > _HEAD[0]) & (points < _HEAD[1])).all(axis=1)
    kept, corners = np.unique(polygons[inside[polygons].all(axis=1)], return_inverse=True)
    points, polygons = points[kept], corners.reshape(-1, polygons.shape[1])
    nose = points[points[:, 2].argmax()]
    if lengths(nose - NOSE_TIP) > _NOSE:
        raise FaceDynamicsError(
            f"Something in {source} reaches further forward than the nose. Remove it from the scans."
        )
    triangles = triangulated(polygons)
    weights = face_weights(points, triangles, outer_vertices(points, triangles))
    outward = weights @ vertex_normals(points, triangles)[:, 2] > 0
    return _Topology(source, len(inside), kept, polygons if outward else polygons[:, ::-1], points, weights)


def _read_like(path: Path, source: Path, count: int) -> Floats:
    points = read_vertices(path)
    if len(points) != count:
        raise FaceDynamicsError(f"{path} has {len(points):,} vertices, but {source} has {count:,}. {_SAME_ORDER}")
    if not np.ptp(points, axis=0).any():
        raise FaceDynamicsError(f"{path} has all its vertices in one place. Export it again.")
    return points


def _read_person(person: PersonScans, topology: _Topology) -> tuple[Floats, dict[str, Floats], bool]:
    """A person's neutral and offsets by channel, in the head's space; and whether their sides had to be swapped."""
    points = topology.read(person.neutral)
    onto = fit_similarity(points, topology.points, topology.weights)
    neutral = onto.apply(points)
    topology.check(person.neutral, neutral - topology.points)
    upper_face = topology.weights * (topology.points[:, 1] > NOSE_TIP[1])

    expressions: dict[str, Floats] = {}
    for link in person.links:
        path = person.files[link.target]
        offsets = _stabilised(onto.apply(topology.read(path)), neutral, upper_face) - neutral
        topology.check(path, offsets)
        expressions[link.channel] = expressions.get(link.channel, 0) + link.weight * offsets

    if swapped := _sides_are_swapped(expressions, topology):
        expressions = {opposite(channel): offsets for channel, offsets in expressions.items()}
    left = smoothstep(topology.points[:, :1], _MIDLINE, -_MIDLINE)
    for channel in [channel for channel in expressions if channel.endswith("Left")]:
        if np.array_equal(half := expressions[channel], expressions.get(opposite(channel), [])):  # one file for both
            expressions[channel], expressions[opposite(channel)] = 2 * half * left, 2 * half * (1 - left)
    return neutral, expressions, swapped


def _stabilised(points: Floats, neutral: Floats, weights: Floats) -> Floats:
    """An expression with the head's own movement taken out: the part that changed least is laid on the neutral."""
    counted = np.flatnonzero(weights)
    if np.mean((points == neutral)[counted].all(axis=1)) > _SKULL:
        return points
    still = counted
    for _ in range(_STABILISING_STEPS):
        points = fit_similarity(points[still], neutral[still], weights[still], scale=False).apply(points)
        misses = lengths(points[counted] - neutral[counted])
        still = counted[misses <= np.quantile(misses, _SKULL)]
    return points


def _sides_are_swapped(expressions: dict[str, Floats], topology: _Topology) -> bool:
    """Whether the sided channels mostly move the other side, as with left-handed axes or the viewer's names."""
    votes = 0
    for channel, offsets in expressions.items():
        if opposite(channel) != channel:
            moves = lengths(offsets) * topology.weights
            if abs(leftward := moves @ topology.points[:, 0]) > _MIDLINE * moves.sum():
                votes += 1 if (leftward > 0) == channel.endswith("Left") else -1
    return votes < 0
