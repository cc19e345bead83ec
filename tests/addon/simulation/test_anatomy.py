"""Where Simulate finds flesh, and which skin the world can reach, judged on the evaluated mesh."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support.baking import vertices
from support.bare_heads import strip_keys
from support.performing import dab, moved_most, secondary, turn_head
from support.props import add_ball

from face_dynamics.core.geometry.surface import lengths
from face_dynamics.face_dynamics_addon.face.face import Face
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import write_key


@pytest.mark.parametrize("turned", [None, "object", "mesh"])
def test_a_head_with_no_keys_gets_loose_cheeks_whichever_way_it_looks(scene, face, turned):
    scene.frame_end, cheek, brow = 14, moved_most(face, "cheekPuff"), moved_most(face, "browInnerUp")
    back = vertices(face, [1])[0, :, 1] > 0.03
    strip_keys()
    if turned == "mesh":
        face.data.transform(Matrix.Rotation(np.pi, 4, "Z"))
    elif turned == "object":
        face.parent.rotation_euler.z = np.pi
    for frame, x in {2: 0, 8: 0.15}.items():
        face.parent.location.x = x
        face.parent.keyframe_insert("location", frame=frame)
    most = lengths(secondary(face)[1]).max(axis=0)
    assert most[cheek] > 0.003 and max(most[brow], most[back].max()) < 0.2 * most[cheek]


def test_a_collider_beside_the_neck_is_not_met_by_a_head_that_tilts(scene, face):
    scene.frame_end = 12
    rest = vertices(face, [1])[0]
    neck = rest[np.abs(rest[:, 2] - 0.025) < 0.01]
    for side in (-1, 1):
        add_ball(neck[np.argmax(side * neck[:, 0])] + (side * 0.017, 0, 0))
    bpy.context.view_layer.objects.active = face
    turn_head(face, {1: (0, 0, 0), 6: (0, 0, 0.4), 12: (0, 0, -0.4)})
    bpy.ops.face_dynamics.simulate()
    assert not [key.name for key in face.data.shape_keys.key_blocks if key.name.startswith("Touch")]


@pytest.mark.slow
def test_muscles_are_not_previewed_in_a_wind(scene, face):
    scene.frame_end = 12
    dab(face)
    bpy.ops.object.effector_add(type="WIND", location=(0, -1, 0.1), rotation=(-np.pi / 2, 0, 0))
    bpy.context.object.field.strength = 50
    bpy.context.view_layer.objects.active = face
    assert lengths(secondary(face)[1]).max() > 0.002
    scene.frame_set(6)
    assert face.data.shape_keys.key_blocks["Smile"].value == 0


def test_keys_that_shape_the_body_do_not_turn_a_face_of_bones_backwards(face):
    strip_keys()
    mesh = bmesh.new()
    mesh.from_mesh(face.data)
    bmesh.ops.create_icosphere(mesh, subdivisions=5, radius=0.2, matrix=Matrix.Translation((0, 0, -0.6)))
    mesh.to_mesh(face.data)
    (points,) = vertices(face, [1])
    write_key(face, "macro", np.outer((points[:, 1] > 0) | (points[:, 2] < -0.3), (0, 0.01, 0)), (0, 1))
    np.testing.assert_allclose(Face(face).forward, (0, -1, 0))


def test_a_character_with_no_keys_that_is_turned_round_still_looks_out_of_its_face(face):
    strip_keys()
    face.parent.rotation_euler.z = np.pi
    bpy.context.view_layer.update()
    np.testing.assert_allclose(Face(face).forward, (0, -1, 0))
