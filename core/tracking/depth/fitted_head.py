"""The personalised model as a whole mesh."""

import numpy as np

from ...geometry.surface import nearest_points, smoothstep
from ..result import FittedHead
from .identity import identity_jacobian
from .personal_model import NOISE, PersonalModel, displacement_prior, size_of

_SMOOTHING = 0.006  # metres over which the displacement is spread, which takes out the sensor's noise
_REACH = (0.008, 0.03)  # metres from the nearest sample at which the displacement begins to fade, and is gone
_NEIGHBOURS = 12


def fitted_head(person: PersonalModel) -> FittedHead:
    """The identity takes up as much of the displacement as it can, which keeps ears, lids and lips in shape.

    The rest is added to the face's vertices. Hair is left out.
    """
    samples, model = person.samples, person.samples.model
    jacobian = identity_jacobian(person)
    weights = 1 / (displacement_prior(samples) + person.displacement_variance + NOISE**2)
    hessian = (jacobian * weights) @ jacobian.T + np.eye(len(jacobian))
    step = np.linalg.solve(hessian, jacobian @ (weights * person.displacement))
    identity, left = person.identity + step, (person.displacement - step @ jacobian) * samples.on_face
    size = size_of(identity)
    points = size * model.neutral(identity[1:])

    distances, around = nearest_points(samples.barycentric @ points, points, _NEIGHBOURS)
    shares = np.exp(-0.5 * (distances**2 - distances[:, :1] ** 2) / _SMOOTHING**2)
    lifts = (left * person.normals).T[around]  # as vectors, so that both sides of a lip or a lid move together
    lift = np.einsum("nk,nki->ni", shares / shares.sum(axis=1, keepdims=True), lifts)
    points = points + lift * smoothstep(distances[:, 0], *_REACH)[:, None]
    return FittedHead(model, points, size * model.expressions(identity[1:]))
