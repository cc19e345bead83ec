"""Lids and lashes in a close-up: the sample head's own, and those of Add Facial Muscles."""

import bpy
import numpy as np
import pytest
from support.bare_heads import first_hits, motion, strip_keys, triangles_of
from support.lids import buried_lashes, fold_length
from support.rigs import world_points

from face_dynamics.face_dynamics_addon import mapping
from face_dynamics.face_dynamics_addon.facial_muscles import Figure, add_facial_muscles

UPPER_LASHES = 64
SMILE = {"mouthSmile": 0.9, "cheekSquint": 0.7}
EXPRESSIONS = [{}, {"eyeSquint": 0.6}, SMILE, {**SMILE, "eyeSquint": 1}]
GAZES = [{}, {"eyeLookDown": 0.8}, {"eyeLookUp": 0.8}, {"eyeLookIn": 1}, {"eyeLookOut": 1}]


def buried(face, values, keys=None):
    """(2, 94): which lashes of each eye meet the skin, with these channels on both sides."""
    values = {channel + side: value for channel, value in values.items() for side in ("Left", "Right")}
    values = {(keys or {}).get(channel, channel): value for channel, value in values.items()}
    for key in face.data.shape_keys.key_blocks[1:]:
        key.value = values.get(key.name, 0)
    return buried_lashes(world_points(bpy.data.objects["Lashes"]), world_points(face), triangles_of(face)).reshape(
        2, -1
    )


@pytest.mark.parametrize("blink", [0, 0.4, 0.85, 1])
def test_the_sample_lashes_stay_out_of_the_lids(face, blink):
    poses = [{"eyeBlink": blink, **expression, **gaze} for expression in EXPRESSIONS for gaze in GAZES]
    assert [pose for pose in poses if buried(face, pose).any()] == []


@pytest.mark.slow
def test_upper_lashes_stay_out_of_the_lids_that_a_bare_head_is_given(face):
    strip_keys()
    add_facial_muscles(face)
    keys = {link.channel: link.target for link in mapping.auto_map(face)}
    poses = [{"eyeBlink": blink} for blink in (0.25, 0.5, 0.75, 1)] + [{"eyeBlink": 1, **SMILE}]
    assert [pose for pose in poses if buried(face, pose, keys)[:, :UPPER_LASHES].any()] == []


@pytest.mark.slow
@pytest.mark.parametrize("hood", [0, 0.003], ids=["plain", "hooded"])
def test_a_fitted_blink_covers_the_eye_and_does_not_crumple_the_lid(face, hood):
    marks = Figure(face).find_landmarks()
    strip_keys()
    points, middle = world_points(face), marks[2:4].mean(axis=0)
    fold = np.column_stack([np.abs(points[:, 0]), points[:, 1:]]) - middle - (0, -0.004, 0.011)
    sag = hood * np.exp(-np.square(fold / (0.014, 0.008, 0.003)).sum(axis=1))
    face.data.vertices.foreach_set("co", (points + np.outer(sag, (0, -1, -1))).ravel())
    face.data.update()
    add_facial_muscles(face, marks)

    rest, triangles, eyes = world_points(face), triangles_of(face), bpy.data.objects["Eyes"]
    grid = np.stack(np.meshgrid(np.linspace(-0.012, 0.012, 25), np.linspace(-0.008, 0.008, 33)), -1).reshape(-1, 2)
    for side, corners in (("L", marks[2:4]), ("R", marks[5:7])):
        blink, places = motion(face, f"Eye Blink {side}"), corners.mean(axis=0)[[0, 2]] + grid
        assert fold_length(rest, rest + blink / 2, triangles, corners) < 0.1
        assert fold_length(rest, rest + blink, triangles, corners) < 0.4
        ball = first_hits(world_points(eyes), triangles_of(eyes), places)[:, 1]
        before, after = (np.sum(ball < first_hits(each, triangles, places)[:, 1]) for each in (rest, rest + blink))
        assert before > 200 and after == 0
