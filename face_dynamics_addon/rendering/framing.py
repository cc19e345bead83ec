"""A camera and lights for a face whose scene has none, from where its head goes over the frame range."""

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats
from ...core.dynamics.shots.inertia import least_scales
from ...core.geometry.orientation import transform_points
from ...core.geometry.surface import lengths
from ..face.face import Face
from ..scene.armature.joints import Joint
from ..scene.character import character_meshes
from ..scene.clock import frame_rate
from ..scene.mesh.reading import read_mesh
from ..simulation import source
from . import studio

_ABOVE, _BELOW, _AROUND = 1.35, 0.75, 1.0  # head widths from the face's centre, within which hair and hats count
_ROAMING = 1.0  # head widths; the camera follows a head that travels further
_STEADINESS = 0.3  # seconds over which the following camera's path is smoothed
_TURNED_AWAY = np.cos(np.radians(40))  # A head that is on average turned further is seen from its own front.
_OUTLINE_POINTS = 200
_DIMMEST = 0.3  # the strength of a sun under which a face can just be made out


def frame_and_light(obj: Object, scene: Scene, has_own_camera: bool) -> list[str]:
    """Add what the scene lacks, and return notes. A new camera keeps the whole head in the picture at every frame.

    With `has_own_camera`, the camera and lights are the artist's choice. Others came along with a model, in units
    that its format may not keep, and serve only if they show the face.
    """
    scene.frame_set(scene.frame_start)
    if has_own_camera and (studio.light_at(scene, np.array(obj.matrix_world.translation)) or studio.glows(scene)):
        return []
    face = Face(obj)
    shot = source.sample_face(face, scene)
    poses, head = shot.poses[shot.on_frames], face.anatomy.skin.head
    scales = least_scales(poses)  # While it is scaled to nothing, it is framed as it is at its largest.
    poses = np.where((scales != 0)[:, None, None], poses, poses[np.abs(scales).argmax()])
    facing, path = _facing(face, poses), poses @ np.r_[head.centre, 1]
    points = _outline(face) @ poses[:, :, :3].transpose(0, 2, 1) + poses[:, None, :, 3]

    notes, light = [], studio.light_at(scene, path[0])
    if light < _DIMMEST:
        studio.switch_off_lights(scene)
        studio.add_lights(scene, points[0], facing)
        notes += ["The file's lights leave the face dark, so two suns take their place."] if light else []
        notes += ["The scene has no lights, so two suns were added."] if has_own_camera else []
    if not has_own_camera and (light < _DIMMEST or not scene.world):
        studio.add_backdrop(scene)
    if not has_own_camera and not studio.camera_sees(scene, path[0]):
        notes += ["The file's camera does not see the face, so another was added."] if scene.camera else []
        _add_camera(scene, points, path, head.width * lengths(poses[0, :, :3].T).mean(), facing)
    return notes


def _add_camera(scene: Scene, points: Floats, path: Floats, width: float, facing: Matrix) -> None:
    """Frame a head of that width, given its outline (F, M, 3) and its centre (F, 3) in the world."""
    roams = np.linalg.norm(np.ptp(path, axis=0)) > _ROAMING * width
    translations = _smoothed(path, frame_rate(scene)) if roams else np.zeros_like(path)
    studio.add_camera(scene, (points - translations[:, None]).reshape(-1, 3), facing)
    if roams:
        studio.key_camera_path(scene, range(scene.frame_start, scene.frame_end + 1), translations)


def _smoothed(path: Floats, fps: float) -> Floats:
    """The path (F, 3) without its jolts. Its trend is taken out first, so that a walk does not lag at either end."""
    trend = np.linspace(path[0], path[-1], len(path))
    return np.asarray(trend + gaussian_filter1d(path - trend, _STEADINESS * fps, axis=0, mode="nearest"))


def _facing(face: Face, poses: Floats) -> Matrix:
    """The rotation from a face that looks along -Y to this one: the rest pose's, unless the head is far from it."""
    standing, posed = (face.axes(each)[..., [0, 2, 1]] * [1, -1, 1] for each in (Joint(face.obj).rest_matrix(), poses))
    usual = Rotation.from_matrix(posed).mean().as_matrix()
    alike = (standing * usual).sum(axis=0).min() > _TURNED_AWAY
    return Matrix((standing if alike else usual).tolist())


def _outline(face: Face) -> Floats:
    """(M, 3): the outermost points of the head and what it wears, in the face's space."""
    anatomy, head = face.anatomy, face.anatomy.skin.head
    others = (obj for obj in character_meshes(face.obj) if not obj.hide_render)
    clouds = [transform_points(read_mesh(obj, []).points, Joint(obj).rest_matrix_in(face.obj)) for obj in others]
    points = np.concatenate([anatomy.mesh.points, *clouds])
    offsets = (points - head.centre) / head.width
    height = offsets @ head.up
    near = (height > -_BELOW) & (height < _ABOVE) & (np.abs(offsets[:, head.side]) < _AROUND)
    points = points[near & (lengths(offsets) < _ABOVE + _BELOW / 2)]
    chin = head.centre - _BELOW * head.width * head.up + head.width / 4 * face.forward  # room for an open jaw
    directions = np.random.default_rng(0).normal(size=(_OUTLINE_POINTS, 3))
    return np.vstack([points[np.unique([np.argmax(points @ each) for each in directions])], chin])
