"""The sliders that are sampled for a character's other meshes are the ones that Blender plays."""

import bpy
import numpy as np
import pytest

from face_dynamics.face_dynamics_addon.scene import source
from face_dynamics.face_dynamics_addon.scene.keys import driver_of


def halve(curve):
    curve.driver.type, curve.driver.expression = "SCRIPTED", f"{curve.driver.variables[0].name} * 0.5"


CHANGES = {
    "a plain copy": lambda key, curve: None,
    "a narrower range": lambda key, curve: setattr(key, "slider_max", 0.4),
    "a muted driver": lambda key, curve: setattr(curve, "mute", True),
    "an expression": lambda key, curve: halve(curve),
    "a modifier": lambda key, curve: curve.modifiers.new("NOISE"),
}


@pytest.fixture
def teeth(face, scene):
    jaw = face.data.shape_keys.key_blocks["jawOpen"]
    for frame, jaw.value in ((1, 0), (6, 1)):
        jaw.keyframe_insert("value", frame=frame)
    scene.frame_end = 8
    return bpy.data.objects["Teeth"]


@pytest.mark.parametrize("change", CHANGES)
def test_a_driven_mesh_is_sampled_as_blender_plays_it(change, face, teeth, scene):
    CHANGES[change](teeth.data.shape_keys.key_blocks["jawOpen"], driver_of(teeth, "jawOpen"))
    teeth.data.shape_keys.update_tag()
    sampled = source.sample_shot(scene, face, {}, [teeth])[1][teeth]
    for frame, row in enumerate(sampled, 1):
        scene.frame_set(frame)
        played = teeth.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get()).key_blocks[1:]
        np.testing.assert_allclose(row, [key.value for key in played], atol=1e-6)
