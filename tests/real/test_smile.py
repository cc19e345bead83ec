"""On every real rig, two dabs make a smile that holds together, and Simulate bakes it."""

import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree
from support.rigs import RIGS, load_rig, world_points

from face_dynamics.face_dynamics_addon.scene.character import character_meshes
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets

SMILE = ("Smile.L", "Smile.R")


@pytest.fixture(scope="module", params=RIGS)
def rig(request, shared, registered):
    return load_rig(shared, request.param)


@pytest.fixture(scope="module")
def pulls(rig):
    return rig.add_smile()


def motion(face, names, of=None):
    """The resting points of a mesh, and how far the face's keys move them."""
    rest, keys = world_points(of or face), face.data.shape_keys.key_blocks
    for name in names:
        keys[name].value = 1
    moved = world_points(of or face) - rest
    for name in names:
        keys[name].value = 0
    return rest, moved


def test_the_corners_of_the_mouth_go_where_they_are_pulled(rig, pulls):
    rest, moved = motion(rig.face, SMILE)
    corners = KDTree(rest).query(rig.corners)[1]
    assert np.linalg.norm(moved[corners] - pulls, axis=1).max() < 0.1 * np.linalg.norm(pulls[0])
    assert np.linalg.norm(moved, axis=1).max() < 1.5 * np.linalg.norm(pulls[0])
    far = np.linalg.norm(rest - rig.corners.mean(axis=0), axis=1) > 3 * rig.mouth_width
    assert np.linalg.norm(moved[far], axis=1).max(initial=0) < 0.02 * np.linalg.norm(pulls[0])


def test_no_seam_tears(rig, pulls):
    rest, moved = motion(rig.face, SMILE)
    seams = KDTree(rest).query_pairs(1e-4 * rig.mouth_width, output_type="ndarray")
    for key in rig.face.data.shape_keys.key_blocks[1:]:
        if key.name not in SMILE:  # lips that touch at rest are no seam
            offsets = read_offsets(rig.face, key.name)
            seams = seams[np.abs(offsets[seams[:, 0]] - offsets[seams[:, 1]]).max(axis=1) <= 1e-3 * abs(offsets).max()]
    assert abs(moved[seams[:, 0]] - moved[seams[:, 1]]).max(initial=0) < 0.01 * np.linalg.norm(pulls[0])


def test_lashes_stay_with_the_lid(rig, pulls):
    """Pull the upper lid. Whatever the rig's own blink moves with it has to come along, on any mesh."""
    rest, blink = motion(rig.face, [rig.blink])
    reach = np.linalg.norm(blink, axis=1)
    lid, pull = rest[reach > 0.7 * reach.max()].mean(axis=0), np.array([0, 0, 0.05 * rig.mouth_width])
    bpy.ops.face_dynamics.add_muscle(name="Lid", location=lid, pull=pull, radius=0.6 * rig.mouth_width)
    checked = 0
    for obj in (rig.face, *character_meshes(rig.face)):
        if obj.data.shape_keys and rig.blink in obj.data.shape_keys.key_blocks:
            points, closing = motion(obj, [rig.blink])
            near = np.linalg.norm(points - lid, axis=1) < 0.2 * rig.mouth_width
            lashes = near & (np.linalg.norm(closing, axis=1) > 0.6 * reach.max())
            assert motion(rig.face, ["Lid"], obj)[1][lashes, 2].min(initial=np.inf) > 0.4 * pull[2], obj.name
            checked += lashes.sum()
    assert checked


def test_simulate_bakes_a_smile_that_overshoots_and_settles(rig, pulls):
    scene, keys = bpy.context.scene, rig.face.data.shape_keys.key_blocks
    for obj in bpy.data.objects:
        obj.animation_data_clear()
    scene.frame_start, scene.frame_end, scene.render.fps = 1, 40, 30
    scene.frame_set(1)
    rest = world_points(rig.face)
    corner = KDTree(rest).query(rig.corners[0])[1]
    for frame, value in ((3, 0), (5, 1)):
        for name in SMILE:
            keys[name].value = value
            keys[name].keyframe_insert("value", frame=frame)
    keyed = world_points(rig.face)[corner] - rest[corner]
    bpy.ops.face_dynamics.simulate()
    shares = []
    for frame in range(1, 41):
        scene.frame_set(frame)
        shares.append((world_points(rig.face)[corner] - rest[corner]) @ keyed / (keyed @ keyed))
    assert max(shares) > 1.1
    assert shares[-1] == pytest.approx(1, abs=0.01)
