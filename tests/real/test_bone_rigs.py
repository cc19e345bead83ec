"""Real faces with no names to go by: of bones, and of numbered keys behind a control board."""

import json
import subprocess
import sys

import bpy
import numpy as np
import pytest
from support.bare_heads import cosine
from support.face_rigs import add_control_board, number_keys, opening
from support.processes import PATIENCE
from support.rigs import load_rig, world_points
from support.taking import load, write_csv

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.geometry.surface import area_vectors, lengths, nearest_points, vertex_areas
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.scene.mesh.reading import read_triangles

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("registered")]

POSED = [name for name in CHANNELS if not name.startswith(("eyeLook", "tongue"))]
MIXES = [
    ("jawOpen", "mouthSmile", "mouthUpperUp", "mouthLowerDown", "mouthStretch", "cheekSquint", "eyeSquint"),
    ("jawOpen", "mouthFunnel", "mouthPucker", "browInnerUp", "browOuterUp", "eyeWide"),
    ("eyeBlink", "browDown", "noseSneer", "mouthFrown", "mouthShrugLower", "mouthPress"),
]


def play(face, rows, folder):
    """(R, N, 3): the evaluated face in each row of weights (R, 43)."""
    scene = bpy.context.scene
    scene.frame_start = 1
    load(
        write_csv(folder / "take.csv", np.arange(len(rows)) / scene.render.fps, **dict(zip(POSED, rows.T, strict=True)))
    )
    return np.array([scene.frame_set(frame + 1) or world_points(face) for frame in range(len(rows))])


@pytest.mark.parametrize("file", ["bone_rigs/rocketbox_bones_and_keys.fbx", "rigs/rocketbox.fbx"])
def test_game_bones_make_the_shapes_of_the_avatars_own_keys(shared, file):
    command = [sys.executable, shared / "yardstick" / "bone_poses.py", shared / "data" / file]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout
    score = json.loads(printed.splitlines()[-1])
    assert score["cosine"] >= 0.75
    assert 0.7 <= score["size"] <= 1.4
    assert len(score["poor"]) <= 6
    assert not score["keys_added"]


@pytest.mark.parametrize(("file", "eye"), [("mpfb_default", "eye.{}"), ("mpfb_rigify", "ORG-eye.{}")])
def test_a_face_of_bones_moves_as_the_sample_head_does(shared, tmp_path, file, eye):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.face_dynamics.add_sample_head()
    sample = bpy.context.object
    sample_eyes = np.mean([sample.parent.pose.bones[f"eye.{side}"].head for side in "LR"], axis=0)
    sample_rest, *expected = play(sample, np.eye(len(POSED) + 1)[:, 1:], tmp_path)

    bpy.ops.wm.open_mainfile(filepath=str(shared / "data" / "bone_rigs" / f"{file}.blend"), use_scripts=False)
    face = bpy.context.view_layer.objects.active = bpy.data.objects["Human"]
    eyes = [np.array(face.parent.matrix_world @ face.parent.pose.bones[eye.format(side)].head) for side in "LR"]
    mixes = [[0.7 * name.startswith(mix) for name in POSED] for mix in MIXES]
    rest, *posed = play(face, np.vstack([np.eye(len(POSED) + 1)[:, 1:], mixes]), tmp_path)
    triangles = read_triangles(face.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    shapes = dict(zip(POSED, posed, strict=False))

    distances, nearest = (each[:, 0] for each in nearest_points(sample_rest - sample_eyes, rest - np.mean(eyes, 0), 1))
    areas = vertex_areas(rest, triangles) * (distances < 0.01)
    cosines = [
        cosine(shapes[x] - rest, (each - sample_rest)[nearest], areas) for x, each in zip(POSED, expected, strict=True)
    ]
    assert sum(each > 0.4 for each in cosines) >= 40

    for side, middle in zip(("Left", "Right"), eyes, strict=True):
        assert opening(rest, triangles, middle) > 0.005
        assert opening(shapes[f"eyeBlink{side}"], triangles, middle) < 0.001

    drops = lengths(shapes["jawOpen"] - rest)
    below_eyes = np.mean(eyes, axis=0)[2] - rest[:, 2]
    upper_lip = (
        (np.abs(rest[:, 0]) < 0.01) & (below_eyes > 0.05) & (below_eyes < 0.064) & (rest[:, 1] < eyes[0][1] - 0.02)
    )
    assert drops[upper_lip].max() < 0.002 < 0.025 < drops.max()

    before = area_vectors(rest, triangles)
    for mixed in posed[len(POSED) :]:
        after = area_vectors(mixed, triangles)
        flipped, torn = (before * after).sum(axis=1) < 0, lengths(after) > 4 * lengths(before)
        assert lengths(before)[flipped | torn].sum() < 5e-5


def test_numbered_keys_are_known_by_their_shapes_also_behind_a_board(shared, tmp_path):
    rows = np.random.default_rng(0).uniform(size=(8, len(POSED))) ** 4
    face = load_rig(shared, "ready_player_me").face
    rest, direct = world_points(face), play(face, rows, tmp_path)

    face = load_rig(shared, "ready_player_me").face
    former = number_keys()
    assert sum(former.get(link.target) == link.channel for link in bind(face).automatic) >= 40
    add_control_board(face)
    assert np.linalg.norm(play(face, rows, tmp_path) - direct) < 0.05 * np.linalg.norm(direct - rest)
