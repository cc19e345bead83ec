"""The face that stands in for a take's performer: the sample head, whose keys are the 52 channels."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..arrays import Floats, KeyedMesh
from ..channels import CHANNELS
from ..dynamics.anatomy import Anatomy
from ..dynamics.reduced_model import ReducedModel, Role, reduce_model
from ..dynamics.tissue import Tissue
from ..model.face_model import triangulated
from ..sample_head import read_head


@dataclass(frozen=True, eq=False)
class Subject:
    """Metres, facing -Y, Z up."""

    tissue: Tissue
    shapes: Floats
    """(52, n, 3): the channels on the skin's nodes."""
    reduced: ReducedModel


@cache
def standard_subject() -> Subject:
    face = read_head().parts[0]
    keys = np.array([face.keys[channel] for channel in CHANNELS])
    anatomy = Anatomy(KeyedMesh(face.points.astype(float), triangulated(face.quads), CHANNELS, keys), np.eye(3)[2])
    tissue, ranges = anatomy.expression_tissue(anatomy.shapes[:0]), np.tile([0.0, 1.0], (len(CHANNELS), 1))
    # A take's other channels do not record how the jaw shakes the flesh, so there is no such shaking to take off.
    roles = [Role.APART if role is Role.EXACT else role for role in anatomy.roles({})]
    return Subject(tissue, anatomy.shapes, reduce_model(tissue, anatomy.contacts, anatomy.shapes, roles, ranges))
