"""Placing probes on a head, and reading the face model's expressions at them. Metres, in the head's space."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, Indices
from ..channels import CHANNELS, INDEX
from ..geometry.raster import outer_vertices
from ..geometry.surface import Sparse, lengths, selection, smoothstep, vertex_areas
from ..geometry.surface_fields import barycentric_weights
from ..model.building import NOSE_TIP
from ..poses.targets import TargetShapes
from ..takes.gaze import SIDES
from .front_view import front_view
from .landmarks import MOUTH
from .registration import FittedFace, fit_face
from .second_expressions import second_expressions
from .transfer import in_mouth

_HEAD = (0.14, 0.2)  # from the nose tip, over which the skin ceases to count
_FACE, _STILL = 0.09, 0.175  # from the nose tip: expressions show within the first, and not beyond the second
_MOST_PROBES = 4000  # on the skin
_MOST_ON_PARTS = 600
_PARTS_AREA = 0.002  # m^2 of skin that the teeth and tongue weigh as much as; so do the eyeballs
_LID_AREA = 4e-4  # the same, for each place on a lid's rim
_LIP_AREA = 1e-4
_LID_OVERLAP = 0.0003
_LIP_COLUMNS = np.linspace(0.15, 0.85, 7)  # shares of the way between the corners of the mouth
_LIP_RISES = np.linspace(-0.008, 0.008, 17)  # from the line between the corners, where the slit is looked for
_TONGUE_OUT = (0, 0, 0.015)
_SLANT = 0.1  # how much a gap's sideways and forward parts count


@dataclass(frozen=True, eq=False)
class ProbedFace:
    """A mesh of N vertices with P probes, which read V of the vertices."""

    fitted: FittedFace
    vertices: Indices
    """(V,), sorted."""
    probes: Sparse
    """(P, V)"""
    targets: TargetShapes

    def at_probes(self, motion: Floats) -> Floats:
        """(P, 3) in the head's space, from the vertices' motion (V, 3) in the mesh's."""
        return np.asarray(self.probes @ motion @ self.fitted.to_head.matrix)


def probe_face(points: Floats, triangles: Indices, landmarks: Floats) -> ProbedFace:
    """For a mesh (N, 3) at rest with its landmarks (8, 3), in any space."""
    face = fit_face(points, triangles, landmarks)
    skin, count = face.skin, len(points)
    areas = vertex_areas(skin.points, skin.triangles) * outer_vertices(skin.points, skin.triangles)
    nodes, node_areas = _thinned(areas * smoothstep(lengths(skin.points - NOSE_TIP), *_HEAD), _MOST_PROBES)
    parts, part_areas = _rigid_parts(face)
    gaps = {f"eyeBlink{SIDES[eye]}": rim for eye, rim in face.rims.items()}
    if "mouth" not in face.sealed:
        gaps["mouthClose"] = _lip_rims(face)

    rows, weights = [selection(skin.vertices[nodes], count), selection(parts, count)], [node_areas, part_areas]
    weights, spans = [np.outer(each, np.ones(3)) for each in weights], dict[str, Indices]()
    for channel, rims in gaps.items():
        upper, lower = (barycentric_weights(skin.points, skin.triangles, rim) for rim in rims)
        spans[channel] = sum(map(len, weights)) + np.arange(rims.shape[1])
        area = _LIP_AREA if channel == "mouthClose" else _LID_AREA
        rows.append(Sparse((upper - lower) @ selection(skin.vertices, count)))
        weights.append(np.tile(np.multiply(area, (_SLANT, 1, _SLANT)), (rims.shape[1], 1)))
    probes = Sparse(sparse.vstack(rows))
    places = probes @ face.to_head.apply(points)

    first = np.array([probes @ face.offsets(channel) for channel in CHANNELS]) @ face.to_head.matrix
    on_nodes = Sparse(probes[:, skin.vertices])
    second = np.array([on_nodes @ shape for shape in second_expressions(face, landmarks)]) @ face.to_head.matrix
    on_parts = len(nodes) + np.arange(len(parts))
    second[:, on_parts] = first[:, on_parts] * second.any(axis=(1, 2))[:, None, None]
    forms = np.array([first, np.where(second.any(axis=(1, 2), keepdims=True), second, first)])
    forms[:, INDEX["tongueOut"]] = 0  # The model has no tongue, and only opens its jaw for one.
    forms[:, INDEX["tongueOut"], on_parts] = np.outer(face.parts.on_jaw[parts], _TONGUE_OUT)
    lips = spans.pop("mouthClose", np.empty(0, int))
    for channel, span in spans.items():
        forms[:, INDEX[channel], span, 1] = -places[span, 1] - _LID_OVERLAP
    is_skin = np.arange(len(places)) < len(nodes)
    away = lengths(places - NOSE_TIP)
    is_face, is_still = (away < _FACE) | ~is_skin, (away > _STILL) & is_skin
    targets = TargetShapes(places, np.vstack(weights), forms, is_skin, spans, lips, is_face, is_still)
    vertices = np.unique(probes.indices)
    return ProbedFace(face, vertices, Sparse(probes[:, vertices]), targets)


def _thinned(areas: Floats, most: int) -> tuple[Indices, Floats]:
    """Some of the vertices that have an area (N,), and the area that each then stands for."""
    size = areas.sum() / most
    if np.count_nonzero(areas) <= most:
        return np.flatnonzero(areas), areas[areas > 0]
    counts = np.diff(np.cumsum(areas) // size, prepend=0)  # Systematic sampling.
    return np.flatnonzero(counts), counts[counts > 0] * size


def _rigid_parts(face: FittedFace) -> tuple[Indices, Floats]:
    """Vertices of the teeth, tongue and eyeballs, and their weights."""
    mesh, parts = face.skin.mesh, face.parts
    areas, eyeballs = vertex_areas(mesh.points, mesh.triangles), parts.eyeballs.any(axis=0)
    inside = in_mouth(mesh.points, face.marks) & (parts.spread.sum(axis=1) == 0)
    shares = sum(areas * each / max(areas @ each, _PARTS_AREA) for each in (inside, eyeballs))
    return _thinned(np.asarray(_PARTS_AREA * shares), _MOST_ON_PARTS)


def _lip_rims(face: FittedFace) -> Floats:
    """(2, C, 3): places on the upper and the lower lip, to either side of where the skin's side jumps."""
    skin, (left, right) = face.skin, face.marks[MOUTH]
    view, rims = front_view(skin.points, skin.triangles), []
    for share in _LIP_COLUMNS:
        column = view.foremost(left + share * (right - left) + np.outer(_LIP_RISES, (0, 1, 0)), 0)
        sides = barycentric_weights(skin.points, skin.triangles, column) @ face.motions.sides
        middle = np.argmax(sides[4:] - sides[:-4] + sides[3:-1] - sides[1:-3]) + 2
        rims.append(column[[middle + 2, middle - 2]])
    return np.array(rims).swapaxes(0, 1)
