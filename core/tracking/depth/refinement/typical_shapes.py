"""What depth sees of a real face's expressions, given the shipped model's sculpted ones.

Sculpted shapes mostly slide small patches of skin, which depth can hardly see. Real skin drags its neighbours along,
and bulges where it bunches. The mean of two sculptors' shapes is also nearer to most faces than either is.
"""

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.distance import cdist

from ....arrays import Floats
from ....channels import CHANNELS
from ....geometry.camera import Camera
from ....geometry.raster import project, rasterise
from ....geometry.surface import Sparse, area_vectors, lengths, nearest_points, vertex_areas
from ....geometry.surface_fields import cotangent_laplacian, solve_spd
from ....model.second_shapes import load_second_shapes
from ..personal_model import PersonalModel
from ..surface_samples import LIDS, TRACKED_CHANNELS, TYPICAL_WEIGHT, SurfaceSamples

_SECOND_SHARE = 0.45  # of a channel's shape, if the second sculptor has one
_DRAG = 0.02  # metres over which moving skin takes its neighbours along
_DRAGGED = 1.5  # times the shape, spread that far, is added where the skin is still
_FLESH, _BULGE_SPREAD = 0.002, 0.008  # metres: the depth of the flesh that skin takes along, and how far it spreads
_OF_SKIN = np.array([not CHANNELS[each].startswith(("jaw", "mouthClose", "cheekPuff")) for each in TRACKED_CHANNELS])

_FAR = 2.0  # metres from the tip of the nose to the camera that looks at the lids
_FRONT, _EYES = Camera(1000.0, 1000.0, 40, 40), (40, 80)  # It sees from there up to the brows, in pixels of 2 mm.
_THICKEST_LID = 0.004  # metres; a larger step is into a socket that has no eyeball
_LID_BLUR = 1.5  # pixels by which a fitted face's eyes may miss the person's


def typical_jacobian(person: PersonalModel) -> Floats:
    """(6 + K, P), like `person.jacobian`. A model on another mesh is of real scans, and keeps its skin's shapes."""
    second, sculpted = load_second_shapes()[TRACKED_CHANNELS], person.samples.model.expressions()[TRACKED_CHANNELS]
    jacobian = person.jacobian.copy()
    if second.shape == sculpted.shape:
        jacobian[6:] = _skin_rises(person, sculpted, second)
    jacobian[6:][LIDS] = _lid_rises(person.samples, sculpted[LIDS]) * np.maximum(person.normals[2], 0)
    return jacobian


def _skin_rises(person: PersonalModel, sculpted: Floats, second: Floats) -> Floats:
    """(K, P): metres along the normals, from two sculptors' shapes (K, N, 3)."""
    samples, own = person.samples, person.shapes[:, :3]
    normals = person.surface(np.zeros(len(own))).normals
    spread = _dragged(samples, sculpted[_OF_SKIN])
    pull, own_motion = (np.linalg.norm(shapes, axis=1, keepdims=True) for shapes in (spread, own[_OF_SKIN]))
    spread = spread * pull / (pull + own_motion + 1e-9)  # Skin that moves by itself is dragged less.
    first, other, dragged = (
        np.einsum("kip,ip->kp", shapes, normals) for shapes in (own, samples.interpolate(second), spread)
    )
    sizes = lengths(other)[:, None]
    rises = first + _SECOND_SHARE * (sizes > 0) * (other * lengths(first)[:, None] / np.maximum(sizes, 1e-9) - first)
    rises[_OF_SKIN] += _DRAGGED * dragged
    return rises + _bulges(samples, sculpted)


def _lid_rises(samples: SurfaceSamples, shapes: Floats) -> Floats:
    """(K, P): metres that each shape (K, N, 3) brings the surface nearer, as seen from the front.

    A lid slides over the eyeball, whose samples do not move. So the faces are compared pixel by pixel.
    """
    face = samples.model.neutral()
    seen = [(each - samples.nose) * (1, -1, -1) + (0, 0, _FAR) for each in (face, *(face + shapes))]
    rest, *moved = (np.minimum(rasterise(each, samples.model.triangles, _FRONT, _EYES), 2 * _FAR) for each in seen)
    rises = gaussian_filter((rest - moved).clip(-_THICKEST_LID, _THICKEST_LID), (0, _LID_BLUR, _LID_BLUR))
    places = project(samples.barycentric @ seen[0], _FRONT).T[::-1]
    return np.array([map_coordinates(each, places, order=1) for each in rises])


def _dragged(samples: SurfaceSamples, shapes: Floats) -> Floats:
    """(K, 3, P): shapes (K, N, 3) diffused along the skin, so that nothing spreads from one lip to the other."""
    face, triangles = samples.model.neutral().astype(float), samples.model.triangles
    areas = vertex_areas(face, triangles) + 1e-12
    stiffness = Sparse(sparse.diags_array(areas) + _DRAG**2 * cotangent_laplacian(face, triangles))
    return samples.interpolate(solve_spd(stiffness, areas[:, None, None] * shapes.swapaxes(0, 1)).swapaxes(0, 1))


def _bulges(samples: SurfaceSamples, shapes: Floats) -> Floats:
    """(K, P): metres that each shape (K, N, 3) raises the skin by bunching it, since flesh keeps its volume."""
    model, face = samples.model, samples.model.neutral()
    triangles, points = model.triangles[model.outer[model.triangles].all(axis=1)], samples.barycentric @ face
    areas = [lengths(area_vectors(each, triangles)) for each in (face, *(face + TYPICAL_WEIGHT * shapes))]
    nearest = nearest_points(points, face[triangles].mean(axis=1), 1)[1].ravel()
    gathered = np.array([np.bincount(nearest, each, len(points)) for each in areas], np.float32)
    spread = gathered @ np.exp(cdist(points, points, "sqeuclidean").astype(np.float32) / (-2 * _BULGE_SPREAD**2))
    return _FLESH / TYPICAL_WEIGHT * (1 - spread[1:] / spread[0])
