"""Fitting the video tracker's correction to sittings. Arrays run over P people and their N pictures."""

from dataclasses import replace

import numpy as np

from face_dynamics.core.arrays import Floats, Indices
from face_dynamics.core.geometry.camera import Camera
from face_dynamics.core.model.face_model import FaceModel
from face_dynamics.core.tracking.video.alignment import Aligned, align
from face_dynamics.core.tracking.video.correction import Correction

from .sittings import AT_REST

COMPONENTS = 150
RIDGE_LANDMARKS, RIDGE_SCORES = 0.001, 0.03  # the noise that is assumed on components (metres) and on weights
DEPTH_SHARE = 0.3  # The network guesses depth, so it counts for less.


def aligned_all(data: dict[str, Floats], template: Floats, rigidity: Floats) -> Aligned:
    cameras = (Camera(focal, focal, -0.5, -0.5) for focal in data["focal"])
    each = [align(seen, camera, template, rigidity) for seen, camera in zip(data["landmarks"], cameras, strict=True)]
    return Aligned(*map(np.concatenate, zip(*each, strict=True)))


def learn_template(data: dict[str, Floats], anchors: Floats) -> tuple[Floats, Floats]:
    """The landmarks' mean place in the true head's space, at rest; and the inverse of their variance in one person."""
    aligned = aligned_all(data, anchors, np.full(len(anchors), 1 / len(anchors)))
    turns = aligned.poses[..., :3].swapaxes(1, 2) @ data["poses"].reshape(-1, 3, 4)[..., :3]
    middle = anchors.mean(axis=0)
    shapes = ((aligned.shapes - middle) @ turns + middle).reshape(data["landmarks"].shape)
    template = shapes[:, :AT_REST].mean(axis=(0, 1))
    rigidity = np.full(len(anchors), 1 / len(anchors))
    for _ in range(2):
        shapes = aligned_all(data, template, rigidity).shapes.reshape(shapes.shape)
        rigidity = 1 / (shapes.var(axis=1).mean(axis=0).sum(axis=1) + 0.0005**2)
        rigidity /= rigidity.sum()
    return template, rigidity


def ridge(features: Floats, targets: Floats, noise: Floats) -> Floats:
    """The least-squares map, as if each feature had this much more noise."""
    return np.linalg.solve(features.T @ features + len(features) * np.diag(noise**2), features.T @ targets)


def learn(data: dict[str, Floats], model: FaceModel, vertices: Indices) -> Correction:
    anchors = model.mean[vertices]
    template, rigidity = learn_template(data, anchors)
    aligned, people = aligned_all(data, template, rigidity), len(data["focal"])
    scale = np.tile([1, 1, DEPTH_SHARE], len(template))
    moves = (aligned.shapes - template).reshape(-1, template.size) * scale
    components = scale[:, None] * np.linalg.eigh(moves.T @ moves)[1][:, -COMPONENTS:]
    empty = np.zeros(0)
    correction = Correction(anchors, template, rigidity, components, empty, empty, empty)

    weights, scores = (data[name].reshape(len(moves), -1) for name in ("weights", "scores"))
    features = correction.features(aligned, scores)
    noise = np.r_[np.full(COMPONENTS, RIDGE_LANDMARKS), np.full(features.shape[1] - COMPONENTS, RIDGE_SCORES)]
    constant = np.column_stack([features, np.ones(len(features))])
    absolute = ridge(constant, weights, np.r_[2 * noise, 0])
    spread = np.sqrt(np.mean((constant @ absolute).reshape(people, -1, weights.shape[1])[:, :AT_REST] ** 2, (0, 1)))
    by_person = features.reshape(people, -1, features.shape[1])
    changes = (by_person - by_person[:, :AT_REST].mean(axis=1, keepdims=True)).reshape(features.shape)
    return replace(correction, absolute=absolute, spread=spread, relative=ridge(changes, weights, noise))
