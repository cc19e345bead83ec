import numpy as np

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.tracking.depth.least_squares import NormalEquations
from face_dynamics.core.tracking.depth.refinement.neutral_face import neutral_offset
from face_dynamics.core.tracking.depth.surface_samples import TRACKED_CHANNELS

NAMES = [CHANNELS[channel] for channel in TRACKED_CHANNELS]


def test_the_rest_of_a_face_that_is_never_wholly_relaxed_moves_towards_each_channel_s_lowest():
    """The lips are pursed except while the jaw is open, and calibration took that for the face's shape."""
    pucker, jaw, frames, precision = NAMES.index("mouthPucker"), NAMES.index("jawOpen"), 100, 2000
    measured = np.zeros((frames, len(NAMES)))
    measured[:30, jaw], measured[:30, pucker] = 0.6, -0.3
    hessians, still = np.tile(precision * np.eye(len(NAMES)), (frames, 1, 1)), np.zeros((frames, 6, len(NAMES)))
    offset = neutral_offset(NormalEquations(hessians, precision * measured, still[..., 0], still), measured.clip(0))
    assert -0.3 <= offset[pucker] < -0.15
    assert not np.delete(offset, pucker).any()
