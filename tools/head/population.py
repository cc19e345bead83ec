"""A crowd of adults on the sample head's face mesh, with eyeballs, each with expressions of their own."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from makehuman import MakeHuman
from scipy.spatial.distance import cdist

from face_dynamics.core.arrays import Floats, Indices

from .eyes import RADIUS
from .figure import LOOKS, MM, Figure, shape_figure
from .modelling import ball_rings, following, join, loft
from .skin import model_skin

ANCESTRIES, SEXES, AGES = ("african", "asian", "caucasian"), ("female", "male"), ("young", "old")
FEATURES = ("cheek", "chin", "eyebrows", "eyes", "forehead", "head", "mouth", "nose", "ears", "asym")
NOT_A_FEATURE = re.compile("head-(trans|angle)")  # these move the head on the neck
FEATURE_SPREAD = 0.16  # the standard deviation of each feature's slider

EYE_RINGS = np.radians([4, 12, 21, 30, 39, 48, 58, 70, 95, 125, 160])  # from the line of sight
EYE_SEGMENTS = 20
TO_HEAD_SPACE = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # from Blender's axes


@dataclass(frozen=True)
class BaseHead:
    """MakeHuman's base head and the ways that it changes: N vertices, in metres, on the axes of the head's space."""

    points: Floats
    quads: Indices
    eyeballs: Indices
    """(2, V): the vertices of the left and the right one."""
    keys: dict[str, Floats]
    """Offsets (N, 3) by channel. The eyeballs stay still."""
    builds: Floats
    """(ancestry, sex, age, N, 3)"""
    features: Floats
    """(F, N, 3); a feature's left and right halves move together."""

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """(count, N, 3): neutral faces, not yet aligned."""
        ancestry = random.dirichlet([0.5, 0.5, 0.8], count)
        sex, age = random.dirichlet([0.6, 0.6], count), random.dirichlet([2, 1], count)
        builds = np.tensordot(np.einsum("pa,ps,pg->pasg", ancestry, sex, age), self.builds, 3)
        sliders = random.normal(0, FEATURE_SPREAD, (count, len(self.features)))
        return self.points + builds + np.tensordot(sliders, self.features, 1)


def make_base_head(assets: MakeHuman) -> BaseHead:
    figure = shape_figure(assets)
    builds = {name: assets.target(f"macrodetails/{name}") for name in map("-".join, product(ANCESTRIES, SEXES, AGES))}
    features: dict[str, Floats] = defaultdict(float)
    for folder in FEATURES:
        for name in assets.target_names(folder):
            if not NOT_A_FEATURE.search(name):
                features[re.sub("/[lr]-", "/", name)] += assets.target(name)
    looks = sum(share * assets.target(name) for name, share in LOOKS.items())
    targets = builds | features | {"looks": looks}

    skin = model_skin(replace(figure, keys=figure.keys | {name: shape / MM for name, shape in targets.items()}))
    balls, quads, follow = _eyeballs(figure)

    def whole(name: str, on_eyes: Floats) -> Floats:
        return np.vstack([skin.keys.get(name, 0 * skin.points), on_eyes]) @ TO_HEAD_SPACE

    shapes = {name: whole(name, follow @ shape) for name, shape in targets.items()}
    return BaseHead(
        points=np.vstack([skin.points, balls * MM]) @ TO_HEAD_SPACE - shapes["looks"],
        quads=np.vstack([skin.quads, quads + len(skin.points)]),
        eyeballs=len(skin.points) + np.arange(len(balls)).reshape(2, -1),
        keys={channel: whole(channel, 0 * balls) for channel in figure.keys},
        builds=np.reshape([shapes[name] for name in builds], (len(ANCESTRIES), len(SEXES), len(AGES), -1, 3)),
        features=np.array([shapes[name] for name in features]),
    )


def _eyeballs(figure: Figure) -> tuple[Floats, Indices, Floats]:
    """Points, quads, and the matrix that gives them the affine motion of the figure's own coarse eyes."""
    left = loft(ball_rings(RADIUS, EYE_RINGS, EYE_SEGMENTS) + figure.joint("l-eye"), np.zeros(3))
    balls = {"l": left, "r": left.mirrored()}
    follow = np.zeros((2, len(left.points), len(figure.points)))
    for rows, (side, ball) in zip(follow, balls.items(), strict=True):
        guide = figure.assets.group(f"helper-{side}-eye")
        rows[:, guide] = following(ball.points, figure.points[guide])
    both = join(list(balls.values()))
    return both.points, both.quads, np.concatenate(follow)


def local_stretch(template: Floats, faces: Floats, areas: Floats, radius: float) -> Floats:
    """(P, N, 3, 3): the linear map that best takes the template around each vertex to each face.

    An offset on the template, times this, is that offset on the face: a wider mouth smiles wider, and a longer jaw
    drops further. Where the surface is flat, and says nothing of its normal, the map leaves that direction alone.
    """
    near = np.exp(-0.5 * cdist(template, template, "sqeuclidean") / radius**2) * areas
    near /= near.sum(axis=1, keepdims=True)
    spokes = (template - (near @ template)[:, None]).transpose(0, 2, 1).astype(np.float32)
    weighted = spokes * near[:, None].astype(np.float32)
    spread = weighted @ spokes.transpose(0, 2, 1) + (0.1 * radius) ** 2 * np.eye(3, dtype=np.float32)
    gradients = np.tensordot(np.linalg.inv(spread) @ weighted, (faces - template).astype(np.float32), (2, 1))
    return gradients.transpose(2, 0, 1, 3) + np.eye(3, dtype=np.float32)
