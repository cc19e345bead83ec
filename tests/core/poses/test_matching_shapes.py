import numpy as np

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.poses.matching import MEANINGS, assign, likenesses
from face_dynamics.core.poses.targets import TargetShapes

COUNT = 60
SHAPES = np.eye(COUNT)[:, :, None] * (0, 0.01, 0)  # Each moves a probe of its own. The last are no channel.
EVERYWHERE = np.ones(COUNT, bool)
TARGETS = TargetShapes(
    np.zeros((COUNT, 3)),
    np.ones((COUNT, 3)),
    SHAPES[None, :52],
    EVERYWHERE,
    {},
    np.empty(0, int),
    EVERYWHERE,
    ~EVERYWHERE,
)


def shape(*channels):
    return sum(SHAPES[INDEX[name]] for name in channels)


def matched(shapes, taken=()):
    return {each.shape: each.channels for each in assign(likenesses(np.array(shapes), TARGETS), set(taken))}


def test_a_shape_of_both_sides_plays_both_unless_each_has_its_own():
    both = "eyeBlinkLeft", "eyeBlinkRight"
    assert matched([shape(*both)]) == {0: both}
    assert matched([shape(*both), shape(both[0]), shape(both[1])]) == {1: both[:1], 2: both[1:]}


def test_of_two_like_shapes_the_one_of_the_right_size_wins():
    assert matched([0.3 * shape("jawOpen"), shape("jawOpen")]) == {1: ("jawOpen",)}


def test_a_channel_that_is_taken_gets_no_second_shape():
    assert not matched([shape("jawOpen")], taken=["jawOpen"])


def test_a_doubtful_shape_is_matched_only_as_the_last_of_a_full_set():
    doubtful = 0.5 * shape("cheekPuff") + 0.85 * SHAPES[-1]
    assert not matched([doubtful])
    assert matched([doubtful, *(shape(name) for name in CHANNELS if name != "cheekPuff")])[0] == ("cheekPuff",)


def test_a_poor_dimple_does_not_take_the_smiles_place():
    scores, pair = np.zeros((2, len(MEANINGS))), [INDEX["mouthSmileLeft"], INDEX["mouthDimpleLeft"]]
    scores[:, pair] = (0.8, 0.7), (0.6, 0.4)
    found = assign(scores, set(CHANNELS) - {"mouthSmileLeft", "mouthDimpleLeft"})
    assert [each.channels for each in found] == [("mouthSmileLeft",), ("mouthDimpleLeft",)]
