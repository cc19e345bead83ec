"""Real rigs from the shared folder, each with the corners of its mouth."""

import runpy
import sys
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

# The file, the face's object, the world x and z of the mouth's left corner in a front view, and the left blink.
RIGS = {
    "facecap_avatar": ("facecap_avatar.fbx", "Head", (0.028, 1.549), "eyeBlink_L"),
    "facecap_mask": ("facecap_mask.blend", "Example", (2.35, -4.05), "eyeBlink_L"),
    "mblab": ("mblab.fbx", "FACSvatar_body", (0.025, 1.6005), "Expressions_eyeClosedL_max"),
    "ready_player_me": ("ready_player_me.glb", "Wolf3D_Head", (0.0285, 1.564), "eyeBlinkLeft"),
    "rocketbox": ("rocketbox.fbx", "m004_hipoly_81_bones_opacity", (0.0265, 1.6135), "AK_09_EyeBlinkLeft"),
    "vroid": ("vroid.glb", "Face", (0.018, 1.5125), "eyeBlinkLeft"),
    "ict": (None, "ICT", (0.027, -0.035), "eyeBlink_L"),
}


@dataclass(frozen=True)
class Rig:
    """In the world, where every one of them faces -Y with Z up."""

    face: bpy.types.Object
    corners: np.ndarray  # (2, 3): left, right
    blink: str

    @property
    def mouth_width(self):
        return float(np.linalg.norm(self.corners[0] - self.corners[1]))

    def add_smile(self):
        """Two dabs, "Smile.L" and "Smile.R". Returns their pulls (2, 3): outwards, back and up."""
        pulls = self.mouth_width * np.array([[0.1, 0.08, 0.13], [-0.1, 0.08, 0.13]])
        for side, corner, pull in zip("LR", self.corners, pulls, strict=True):
            radius = 0.4 * self.mouth_width
            bpy.ops.face_dynamics.add_muscle(name=f"Smile.{side}", location=corner, pull=pull, radius=radius)
        return pulls


def world_points(obj):
    """(N, 3): the evaluated mesh in the world."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.empty((len(evaluated.data.vertices), 3), np.float32)
    evaluated.data.vertices.foreach_get("co", points.ravel())
    matrix = np.array(evaluated.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def add_ict_rig(shared):
    folder = shared / "yardstick"
    sys.path.append(str(folder))
    try:
        return runpy.run_path(folder / "blender_peer.py")["add_ict_rig"]()
    finally:
        sys.path.remove(str(folder))


def load_rig(shared, name):
    """Open one of `RIGS` in an empty scene, with its face active."""
    file, face_name, corner, blink = RIGS[name]
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    path = str(shared / "data" / "rigs" / (file or ""))
    if file is None:
        add_ict_rig(shared)
    elif file.endswith(".blend"):
        bpy.ops.wm.open_mainfile(filepath=path, use_scripts=False)
    elif file.endswith(".fbx"):
        bpy.ops.import_scene.fbx(filepath=path)
    else:
        bpy.ops.import_scene.gltf(filepath=path)
    face = bpy.context.view_layer.objects.active = bpy.data.objects[face_name]
    for key in face.data.shape_keys.key_blocks[1:]:
        key.value = 0
    return Rig(face, _mouth_corners(face, *corner), blink)


def _mouth_corners(face, x, z):
    """The vertices nearest to where the skin is seen at the two corners."""
    points = world_points(face)
    surface = BVHTree.FromPolygons(points.tolist(), [polygon.vertices for polygon in face.data.polygons])
    hits = (surface.ray_cast((side * x, points[:, 1].min() - x, z), (0, 1, 0))[0] for side in (1, -1))
    return np.array([points[np.linalg.norm(points - hit, axis=1).argmin()] for hit in hits])
