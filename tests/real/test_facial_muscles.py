"""Real rigs, stripped of their keys, get back expressions like their own. Run with -s to see the figures."""

import bpy
import numpy as np
import pytest
from support.bare_heads import channel_motions, cosine, first_hits, landmarks_at, strip_keys, triangles_of
from support.lids import fold_length
from support.rigs import load_rig, world_points

from face_dynamics.core.fitting.template import head_skin, load_template
from face_dynamics.core.geometry.raster import outer_vertices
from face_dynamics.core.geometry.surface import lengths, vertex_areas
from face_dynamics.core.geometry.surface_fields import barycentric_weights
from face_dynamics.core.model.building import fit_similarity

pytestmark = pytest.mark.usefixtures("registered")

# Model-labelled on front views: world x and z of the nose, the chin, and the left eye's and mouth's corners.
PLACES = {
    "ict": [(0, 0.002), (0, -0.066), (0.047, 0.0335), (0.018, 0.034), (0.027, -0.035)],
    "facecap_avatar": [(0, 1.588), (0, 1.516), (0.047, 1.620), (0.018, 1.619), (0.031, 1.548)],
    "ready_player_me": [(0, 1.596), (0, 1.533), (0.052, 1.629), (0.0205, 1.627), (0.0285, 1.565)],
    "facecap_mask": [(0, -0.4), (0, -7.2), (4.45, 2.45), (1.7, 2.4), (2.5, -4.05)],
    "rocketbox": [(0, 1.648), (0, 1.579), (0.048, 1.685), (0.02, 1.684), (0.0265, 1.6135)],
}
LEAST_COSINE = {"rocketbox": 0.6}  # The method was not tuned on it, nor on the mask.


@pytest.mark.parametrize("clicked", [True, False], ids=["clicked", "found"])
@pytest.mark.parametrize("name", PLACES)
def test_expressions_match_the_sculpted_ones(shared, name, clicked):
    face = load_rig(shared, name).face
    sculpted, rest, triangles = channel_motions(face), world_points(face), triangles_of(face)
    marks = landmarks_at(face, PLACES[name])
    strip_keys()
    bpy.ops.face_dynamics.add_facial_muscles(**{"landmarks": marks.tolist()} if clicked else {})
    made = channel_motions(face)

    template = load_template()
    to_head = fit_similarity(marks, template.landmarks @ template.model.mean, np.ones(8))
    head = to_head.apply(rest)
    skin = head_skin(head, triangles, to_head.apply(marks[0]))
    seen = outer_vertices(head, triangles[(lengths(head) < 0.2)[triangles].all(axis=1)])
    weights = np.zeros(len(rest))
    weights[skin.vertices] = vertex_areas(skin.points, skin.triangles) * seen[skin.vertices]
    moving = [channel for channel in sculpted if weights @ lengths(sculpted[channel]) > 0]
    median = np.median([cosine(sculpted[channel], made.get(channel, 0 * rest), weights) for channel in moving])

    # The upper lip is what lies just above the mouth, and the rig's own jaw leaves behind.
    own, ours = lengths(sculpted["jawOpen"]), lengths(made["jawOpen"])
    arms = head - to_head.apply(marks[[4, 7]]).mean(axis=0)
    lips = (weights > 0) & (np.abs(arms[:, :2]) < 0.01).all(axis=1) & (arms[:, 2] > 0)
    upper, lower = lips & (own < 0.2 * own.max()), lips & (own > 0.6 * own.max())
    drop = -made["jawOpen"][:, 2]
    dragged = drop[upper].max() / drop[lower].min()

    # Rays that met nothing, or skin far behind the lids, before the blink must meet the lid after it.
    width, middle = marks[2, 0] - marks[3, 0], marks[2:4].mean(axis=0)
    grid = np.stack(np.meshgrid(np.linspace(-0.35, 0.35, 15), np.linspace(-0.3, 0.3, 31)), axis=-1).reshape(-1, 2)
    of_skin, places = skin.vertices[skin.triangles], middle[[0, 2]] + width * grid
    before, after = (first_hits(points, of_skin, places)[:, 1] for points in (rest, rest + made["eyeBlinkLeft"]))
    corners = (barycentric_weights(rest, of_skin, marks[2:4]) @ rest)[:, 1].mean()
    opening, left = (np.count_nonzero(~(depth < corners + 0.16 * width)) for depth in (before, after))
    print(f"\n{name}: cosine {median:.3f} of {len(moving)}, drag {dragged:.2f}, eye {left} of {opening} still open")
    folds = [fold_length(rest, rest + share * made["eyeBlinkLeft"], of_skin, marks[2:4]) for share in (0.5, 1)]
    own_folds = fold_length(rest, rest + sculpted["eyeBlinkLeft"], of_skin, marks[2:4])
    print(f"folds at half and full blink {folds[0]:.2f}, {folds[1]:.2f}; in the sculpted blink {own_folds:.2f}")

    assert median >= LEAST_COSINE.get(name, 0.7)
    assert folds[0] < 0.3 and folds[1] < 0.5
    assert dragged < 0.1
    assert ours[lower].min() > 0.5 * ours.max()
    assert opening > 30 and left <= 0.03 * opening


def test_a_cartoon_is_not_guessed_at(shared):
    face = load_rig(shared, "vroid").face
    strip_keys()
    with pytest.raises(RuntimeError, match="No face was found"):
        bpy.ops.face_dynamics.add_facial_muscles()
    assert not face.data.shape_keys
