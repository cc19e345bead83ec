"""Head, skin, tissue and contact, on the sample head's arrays."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from face_dynamics.core.arrays import KeyedMesh
from face_dynamics.core.dynamics.anatomy import Anatomy
from face_dynamics.core.dynamics.tissue import Tissue
from face_dynamics.core.geometry.surface import lengths, smoothstep
from face_dynamics.core.sample_head import read_head
from face_dynamics.core.skin.extraction import find_skin
from face_dynamics.core.skin.head import measure_head
from face_dynamics.core.skin.roles import Part, part_of

UP = np.array([0.0, 0, 1])
PARTS = {part.name: part for part in read_head().parts}


def joined(*names, keys=True):
    """The named parts of the sample head as one mesh, and the slice of each one's vertices."""
    parts = [PARTS[name] for name in names]
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    quads = np.vstack([part.quads + start for part, start in zip(parts, starts, strict=False)])
    key_names = tuple(parts[0].keys) if keys else ()
    shapes = [np.vstack([part.keys.get(name, 0 * part.points) for part in parts]) for name in key_names]
    points, triangles = np.vstack([part.points for part in parts]), np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])
    mesh = KeyedMesh(points.astype(float), triangles, key_names, np.reshape(shapes, (-1, len(points), 3)))
    return mesh, {name: slice(*starts[index : index + 2]) for index, name in enumerate(names)}


FACE = joined("Face")[0]


@pytest.mark.parametrize(
    ("part", "names"),
    [
        (Part.EYELID, ["eyeBlink_L", "Eye_Blink_R", "Fcl_EYE_Close", "AU_07_LidTightener", "まばたき"]),
        (Part.GAZE, ["eyeLookUpLeft", "Eye_L_Look_Down", "Expressions_eyesHoriz_max"]),
        (Part.JAW, ["AK_25_JawOpen", "viseme_aa", "Fcl_MTH_A", "mouthClose", "あ"]),
        (Part.FLESH, ["eyebrow_up", "Eye_Cheek_Raise_L", "noseSneerLeft"]),
        (Part.MOUTH, ["mouthStretchLeft", "Fcl_MTH_Joy", "Smile"]),
        (Part.CORRECTIVE, ["jawOpen_smile_corrective"]),
        (Part.UNKNOWN, ["Key 1", "slider", "prefix"]),
    ],
)
def test_names_in_any_style_tell_the_part(part, names):
    assert [part_of(name) for name in names] == [part] * len(names)


@settings(max_examples=8)
@given(st.integers(0, 23), st.floats(-2, 3))
def test_keys_tell_up_and_size_in_any_axes_and_units(turn, power):
    matrix = Rotation.create_group("O")[turn].as_matrix().round() * 10**power
    head = measure_head(replace(FACE, points=FACE.points @ matrix.T + 10**power, shapes=FACE.shapes @ matrix.T), UP)
    assert head.up == pytest.approx(matrix[:, 2] / 10**power)
    assert head.side == np.abs(matrix[:, 0]).argmax()
    assert head.middle == pytest.approx(10**power, rel=1e-4)
    assert head.width == pytest.approx(np.ptp(FACE.points[:, 0]) * 10**power, rel=1e-3)


def test_a_head_with_no_keys_is_measured_on_top_of_a_wide_body():
    bare = joined("Face", keys=False)[0]
    arms = np.array([[-0.8, 0, -0.1], [0.8, 0, -0.1], [0, 0, -1.5]])
    triangles = np.vstack([bare.triangles, len(bare.points) + np.arange(3)])
    figure = KeyedMesh(np.vstack([bare.points, arms]), triangles, (), np.empty((0, len(bare.points) + 3, 3)))
    assert measure_head(figure, UP).width == pytest.approx(np.ptp(bare.points[:, 0]))


@pytest.mark.parametrize("keys", [True, False])
def test_brows_and_lashes_ride_on_the_skin_and_eyes_and_teeth_stay(keys):
    mesh, vertices = joined(*PARTS, keys=keys)
    carried = Anatomy(mesh, UP).skin.spread.sum(axis=1)
    assert carried[vertices["Brows"]].min() > 0.9
    assert carried[vertices["Lashes"]].min() > 0.9
    assert not any(carried[vertices[name]].any() for name in ("Eyes", "Teeth", "Gums", "Tongue"))


def test_a_proxy_responds_as_the_whole_skin_does():
    found = []
    for most_nodes in (10_000, 2000):
        skin = find_skin(FACE, measure_head(FACE, UP), most_nodes=most_nodes)
        assert len(skin.points) <= most_nodes
        cheek = FACE.points[lengths(FACE.shapes[FACE.names.index("cheekPuff")]).argmax()]
        pull = np.outer(smoothstep(lengths(skin.points - cheek), 0, 0.04), [1, 0, 1])
        found.append(skin.spread @ Tissue(skin, *np.ones((2, len(skin.points)))).respond(pull))
    assert np.linalg.norm(found[0] - found[1]) < 0.1 * np.linalg.norm(found[0])


def test_squeezed_skin_bulges():
    tissue = Anatomy(FACE, UP).painting_tissue
    skin = tissue.skin
    node = int(lengths(skin.points - [0, -0.13, 0.2]).argmin())
    inward = skin.points[node] - skin.points
    inward -= skin.normals * np.einsum("ni,ni->n", inward, skin.normals)[:, None]
    response = tissue.respond(inward * smoothstep(lengths(skin.points - skin.points[node]), 0, 0.035)[:, None])
    assert response[node] @ skin.normals[node] > 0.2 * lengths(response).max()


@pytest.mark.parametrize("keys", [True, False])
def test_contacts_are_found_between_lips_and_between_lids(keys):
    anatomy = Anatomy(joined("Face", keys=keys)[0], UP)
    widening = dict(zip(FACE.names, anatomy.contacts.openings(FACE.shapes[:, anatomy.skin.vertices]), strict=True))
    assert (widening["jawOpen"] > 0.01).sum() >= 8
    assert (widening["eyeBlinkLeft"] < -0.004).sum() >= 4
