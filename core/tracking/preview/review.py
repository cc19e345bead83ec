"""What the tracker made of a frame, for showing to the user."""

import numpy as np

from ...arrays import Floats, Mask
from ...captures.capture import Frame
from ...takes.head_matrices import poses_of
from ..depth import visibility
from ..depth.surface_samples import TRACKED_CHANNELS
from ..tracker import Tracking


def labelled(tracking: Tracking, frame: Frame) -> tuple[Floats, Mask, Mask] | None:
    """The fitted points (P, 3) in the camera's space, and which are visible and occluded; None for a lost frame."""
    take, row = tracking.take, frame.index
    if not take.posed[row]:
        return None
    pose = poses_of(take, np.array([row]))[0]
    surface = tracking.person.surface(np.nan_to_num(take.weights[row, TRACKED_CHANNELS]))
    visible, occluded, _ = visibility.find_correspondences(surface.points, surface.normals, pose, frame).labels(
        surface.variances
    )
    return (pose[:, :3] @ surface.points + pose[:, 3:]).T, visible, occluded
