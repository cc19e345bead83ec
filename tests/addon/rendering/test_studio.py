import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Euler, Vector

from face_dynamics.face_dynamics_addon.rendering.studio import add_camera


@pytest.mark.parametrize("size", [(640, 400), (200, 600)])
@pytest.mark.parametrize("scale", [0.1, 100])
def test_the_camera_fills_the_picture_from_the_front(scene, size, scale):
    points = scale * np.random.default_rng(0).uniform(4, 6, (200, 3))
    facing = Euler((0.3, -0.2, 2)).to_matrix()
    scene.render.resolution_x, scene.render.resolution_y = size
    add_camera(scene, points, facing)
    scene.view_layers[0].update()
    seen = np.array([world_to_camera_view(scene, scene.camera, Vector(point)) for point in points])
    assert 0.45 < np.abs(seen[:, :2] - 0.5).max() < 0.5
    assert scene.camera.data.clip_start < seen[:, 2].min() < seen[:, 2].max() < scene.camera.data.clip_end
    assert (scene.camera.matrix_world.to_3x3() @ Vector((0, 0, 1))).dot(facing @ Vector((0, -1, 0))) > 0.999
