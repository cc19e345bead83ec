"""The example scenes, and what Simulate makes of them."""

import bpy
import numpy as np
import pytest
from support.baking import vertices, world

from face_dynamics.core.geometry.surface import area_vectors, lengths
from face_dynamics.face_dynamics_addon.scene.character import find_face


def add(example):
    assert bpy.ops.face_dynamics.add_example(example=example) == {"FINISHED"}
    return find_face(bpy.context)


def prop_of(face):
    (prop,) = (obj for obj in face.users_collection[0].objects if not obj.parent and obj != face.parent)
    return prop


def triangles_of(obj):
    return np.array([each.vertices for each in obj.data.loop_triangles])


def test_an_example_keeps_clear_of_the_scene_and_leaves_its_settings(face, scene):
    scene.frame_start, scene.frame_end, scene.frame_current, scene.render.fps = 101, 300, 120, 48
    before = world(face, [120])
    added = add("POKE")
    assert (scene.frame_start, scene.frame_end, scene.frame_current, scene.render.fps) == (101, 300, 120, 48)
    assert (world(face, [120]) == before).all()
    finger = world(prop_of(added), [101, 125])
    assert finger[..., 0].min() > before[..., 0].max() + 0.3
    skin = world(added, [125])[0]
    away, touching = (lengths(skin[:, None] - points[::5]).min() for points in finger)
    assert away > 0.03 > 0.004 > touching


@pytest.mark.parametrize("example", ["POKE", "SLAP"])
def test_a_hand_is_one_closed_surface_of_life_size(example):
    hand = prop_of(add(example))
    mesh = hand.data
    assert len(mesh.vertices) - len(mesh.edges) + len(mesh.polygons) in (0, 2)
    assert 0.2 < hand.dimensions.y < 0.3
    assert [each.type for each in hand.modifiers] == ["COLLISION"]
    assert not [each for each in bpy.data.meshes if not each.users]


@pytest.mark.slow
@pytest.mark.parametrize("example", ["POKE", "SLAP", "WIND"])
def test_the_prop_moves_the_cheek_without_folding_it(scene, example):
    scene.frame_end, frames = 36, range(1, 37, 2)
    face = add(example)
    settings, switches = face.face_dynamics, ("use_colliders", "use_fields")
    moved = []
    for on in (False, True):
        for switch in switches:
            setattr(settings, switch, on)
        bpy.ops.face_dynamics.simulate()
        moved.append(vertices(face, frames))
    assert 0.006 < lengths(moved[1] - moved[0]).max() < 0.02
    assert lengths(moved[1] - moved[0])[0].max() < 0.001
    triangles = triangles_of(face)
    for untouched, touched in zip(*moved, strict=True):
        assert ((area_vectors(untouched, triangles) * area_vectors(touched, triangles)).sum(axis=1) > 0).all()
