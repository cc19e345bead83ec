"""Finding faces in a frame with nothing known: any place, any way up, among any clutter.

Bumps the size of a nose are tried as the nose of a face, turned every way. The few that align well must then
explain the depth better than any smooth surface does, which a ball, a knee or the back of a head cannot.
"""

import numpy as np

from ..arrays import Floats
from ..captures.capture import Frame
from ..surface import lengths, unit
from . import poses, visibility
from .alignment import align
from .person import Surface

_RANGE = (0.12, 3.0)  # metres from the camera
_LATTICE = 0.005  # metres between the pixels that are tried as a nose
_NOSE_RADIUS = 0.022
_NOSE_HEIGHT = (
    0.004,
    0.02,
)  # Metres that a nose stands out of that ring: at least, and beyond which more is no better.
_CHEEK_RADIUS = 0.045
_HEAD_RADIUS = 0.15
_HEAD_DEPTH = 0.11
_NOSES = 10
_NOSE_SPACING = 0.03

_ROLLS = np.arange(8) * np.pi / 4
_TILTS = np.array([(0, 0), (0, 0.65), (0, -0.65), (0.5, 0)])  # pitch and yaw, in radians
_ROUGH = (110, (0.012, 0.008, 0.006))  # probes, and metres of blur at each step
_FINE = (450, (0.006, 0.005, 0.004, 0.003, 0.002, 0.002, 0.002))
_FINALISTS = 12

_LEAST_MATCH = 0.55  # the share of the face that must lie on the surface
_MOST_FLOATING = 0.12
_MOST_MISFIT = 1.0  # over that of a smooth surface
_TOLERANCE = 0.002  # metres between a stranger and the model's mean face
_SAME_FACE = 0.08  # metres between noses


def find_faces(frame: Frame, surface: Surface, nose: Floats) -> list[Floats]:
    """The pose, with scale, of each face in the frame, the clearest first. `nose` (3,) is the surface's nose tip."""
    tips = find_noses(frame)
    if not len(tips):
        return []
    count, blurs = _ROUGH
    guesses, scores = align(surface.coarse(count), _guesses(tips, nose), frame, blurs)
    count, blurs = _FINE
    finalists, scores = align(surface.coarse(count), guesses[np.argsort(scores)[:_FINALISTS]], frame, blurs, True)
    faces: list[Floats] = []
    for pose in finalists[np.argsort(scores)]:
        is_new = all(lengths((pose - other) @ [*nose, 1]) > _SAME_FACE for other in faces)
        if is_new and is_a_face(surface, pose, frame):
            faces.append(pose)
    return faces


def is_a_face(surface: Surface, pose: Floats, frame: Frame) -> bool:
    """Whether the depth has the relief of a face where the pose puts the surface."""
    sight = visibility.look(surface.points, surface.normals, pose, frame)
    on, _, floating = sight.labels(surface.blurred(_TOLERANCE).variances)
    if sight.share(on, surface.on_face) < _LEAST_MATCH or sight.share(floating, surface.on_face) > _MOST_FLOATING:
        return False
    used = (sight.confidence > 0.5) & (surface.on_face > 0.9) & (np.abs(sight.heights) < _NOSE_HEIGHT[1])
    x, y, z = (surface.points + sight.heights * surface.normals)[:, used].astype(float)
    quadric = np.column_stack([x * x, x * y, y * y, x, y, np.ones(len(x))])
    smooth_misfit = (z - quadric @ np.linalg.lstsq(quadric, z, rcond=None)[0]) * surface.normals[2, used]
    return bool(used.any() and np.abs(sight.heights[used]).mean() < _MOST_MISFIT * np.abs(smooth_misfit).mean())


def find_noses(frame: Frame) -> Floats:
    """(<= `_NOSES`, 3): the places, in the camera's space, that look most like the tip of a nose on a head."""
    camera = frame.camera
    depth = np.pad(frame.depth * np.float32(frame.unit), 1)
    depth[~((depth > _RANGE[0]) & (depth < _RANGE[1] + _HEAD_DEPTH))] = np.inf
    v, u = np.nonzero(depth[::2, ::2] < _RANGE[1])
    z = depth[2 * v, 2 * u]
    strides = np.maximum(np.rint(camera.fx * _LATTICE / 2 / z), 1).astype(int)
    on_lattice = (u % strides == 0) & (v % strides == 0)
    u, v, z = 2 * u[on_lattice], 2 * v[on_lattice], z[on_lattice]

    def ring(radius: float, count: int) -> Floats:
        """(count, C): how far behind each candidate the surface is, on a circle around it."""
        angles = np.arange(count)[:, None] * 2 * np.pi / count
        columns = np.clip(u + radius * camera.fx / z * np.cos(angles), 0, depth.shape[1] - 1).round().astype(int)
        rows = np.clip(v + radius * camera.fy / z * np.sin(angles), 0, depth.shape[0] - 1).round().astype(int)
        return depth[rows, columns] - z

    least, most = _NOSE_HEIGHT
    drops = np.clip(ring(_NOSE_RADIUS, 8), -2 * most, 2 * most)
    bulges = (drops[:4] + drops[4:]) / 2  # Opposite pairs, so that a tilt cancels.
    prominence = np.minimum(bulges.mean(axis=0), most) + np.minimum(bulges.min(axis=0), most / 2)
    proud = (bulges.mean(axis=0) > least) & (bulges.min(axis=0) > 0)
    u, v, z, prominence = u[proud], v[proud], z[proud], prominence[proud]
    cheeks = ring(_CHEEK_RADIUS, 12)
    backed = ((cheeks > -least) & (cheeks < _HEAD_DEPTH)).mean(axis=0)
    alone = (np.abs(ring(_HEAD_RADIUS, 12)) > _HEAD_DEPTH).mean(axis=0)
    merit = prominence * np.maximum(backed - 0.4, 0) * (0.3 + np.minimum(alone, 0.6))

    places = np.column_stack([(u - 1 - camera.cx) / camera.fx * z, (v - 1 - camera.cy) / camera.fy * z, z])
    tips = []
    while len(tips) < _NOSES and merit.any():
        tips.append(places[merit.argmax()])
        merit = merit * (lengths(places - tips[-1]) > _NOSE_SPACING)
    return np.array(tips).reshape(-1, 3)


def _guesses(tips: Floats, nose: Floats) -> Floats:
    """(H, 3, 4): heads with their noses at the tips, looking at the camera or past it, every way up."""
    rolls = poses.rotation_matrices(np.outer(_ROLLS, [0, 0, 1]))
    turns = (rolls[:, None] @ poses.rotation_matrices(np.pad(_TILTS, ((0, 0), (0, 1))))).reshape(-1, 3, 3)
    out = -unit(tips)
    across = unit(np.cross([0, -1, 0], out))
    linear = np.stack([across, np.cross(out, across), out], axis=-1)[:, None] @ turns
    return np.concatenate([linear, (tips[:, None] - linear @ nose)[..., None]], axis=-1).reshape(-1, 3, 4)
