import bpy
import pytest
from support.baking import key
from support.heat_maps import HOLD


@pytest.fixture(autouse=True)
def scene(registered):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


@pytest.fixture
def face(scene):
    """The sample head's face mesh, active."""
    bpy.ops.face_dynamics.add_sample_head()
    return bpy.context.view_layer.objects.active


@pytest.fixture
def smiling(face, scene):
    scene.frame_end = 30
    key(face, "mouthSmileLeft", HOLD)
    return face
