"""Which way a face looks, where no key is named for its lids or mouth."""

import numpy as np
import pytest
from support.reduced import sample_anatomy

from face_dynamics.core.geometry.orientation import Landmarks, orient

NONE = np.empty((0, 3))
EYES = np.array([[0.031, -0.083, 0.157], [-0.031, -0.083, 0.157]])


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("depth", [-0.07, 1])
def test_a_mask_or_a_head_looks_the_way_of_its_nose(depth, way):
    points, turn = sample_anatomy().skin.points, (way, way, 1)
    marks = Landmarks(points[points[:, 1] < depth] * turn, NONE, NONE, EYES * turn, NONE)
    np.testing.assert_allclose(orient(marks, np.eye(3)).axes[:, 2], (0, -way, 0), atol=1e-6)


@pytest.mark.parametrize(("neck", "up"), [((0, -0.08, 0.07), (0, 0, 1)), ((0, 0.1, 0.01), (0, 1, 0))])
def test_a_neck_that_leans_leaves_the_head_upright_and_one_that_lies_does_not(neck, up):
    marks = Landmarks(sample_anatomy().skin.points, NONE, NONE, NONE, np.array([(0, 0, 0), neck]))
    np.testing.assert_allclose(orient(marks, np.eye(3)).axes[:, 1], up, atol=1e-6)
