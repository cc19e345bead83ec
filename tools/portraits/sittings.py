"""What the networks see in pictures of sitters, beside the truth."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from face_dynamics.core.arrays import Floats, Indices
from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.geometry.camera import Camera
from face_dynamics.core.geometry.raster import project, rasterise
from face_dynamics.core.tracking.video.landmarks.networks import Networks
from face_dynamics.core.tracking.video.landmarks.regions import Region, region_around

from .expressions import random_expression
from .manner import in_own_manner
from .sitter import SIDE, Sitter, Studio

PICTURES, AT_REST = 14, 2  # of each sitter; the first few show no expression
SPAN = 0.235  # metres that a picture spans at the face
AIM = np.array([0, 0.005, 0.07])  # the point of the head that is in the middle of the picture


def view(angles: Floats, distance: float) -> tuple[Floats, Camera]:
    """The pose (3, 4) of a head that is turned by yaw, pitch and roll in degrees, and a camera that frames it."""
    rotation = np.diag([1.0, -1, -1]) @ Rotation.from_euler("YXZ", angles, degrees=True).as_matrix()
    focal, middle = SIDE * distance / SPAN, (SIDE - 1) / 2
    return np.column_stack([rotation, (0, 0, distance) - rotation @ AIM]), Camera(focal, focal, middle, middle)


def landmark_vertices(studio: Studio, networks: Networks) -> Indices:
    """(478,): the vertex of the average face under each landmark, from the front and with the lips apart."""
    weights, (pose, camera) = 0.25 * np.eye(len(CHANNELS))[INDEX["jawOpen"]], view(np.zeros(3), 0.7)
    found = []
    for seed in range(16):
        sitter = Sitter(studio, np.random.default_rng(seed), average=True)
        pixels, region = sitter.photograph(weights, pose, camera), Region(SIDE / 2, SIDE / 2, SIDE)
        for _ in range(2):
            landmarks = networks.sight(pixels, region).landmarks
            region = region_around(landmarks)
        found.append(landmarks[:, :2] - 0.5)
    points = sitter.posed(weights, pose)
    places, depth = project(points[: studio.skin], camera), rasterise(points, studio.triangles, camera, (SIDE, SIDE))
    column, row = places.round().clip(0, SIDE - 1).astype(int).T
    is_seen = points[: studio.skin, 2] < depth[row, column] + 0.003
    seen = np.flatnonzero(is_seen & (studio.mean[: studio.skin, 2] > 0) & studio.model.outer[: studio.skin])
    return seen[KDTree(places[seen]).query(np.mean(found, axis=0))[1]]


def sitting(studio: Studio, networks: Networks, vertices: Indices, seed: int) -> dict[str, Floats] | None:
    """One sitter's pictures as arrays, with landmarks measured from the middle. None if a face was missed."""
    rng = np.random.default_rng([seed, 1])
    sitter, distance = Sitter(studio, rng), np.exp(rng.uniform(np.log(0.33), np.log(1.8)))
    usual, reach = rng.normal(0, (7, 7, 2)), rng.uniform(0.3, 1.3)
    sitter.shapes = in_own_manner(sitter.shapes, studio.mean, studio.variations, rng)
    if rng.random() < 0.2:
        sitter.glasses = rng.uniform((0.022, 0.014, 0.001, 0.02), (0.027, 0.022, 0.0045, 0.35))
    rows = []
    for index in range(PICTURES):
        weights = random_expression(rng, lively=seed % 2 == 1) if index >= AT_REST else np.zeros(len(CHANNELS))
        pose, camera = view(usual + reach * rng.normal(0, (17, 9, 6)), distance)
        exact = region_around(project(sitter.posed(weights, pose)[vertices], camera) + 0.5)
        x, y, side, angle = rng.normal(0, 0.012, 4)
        region = Region(exact.x + x * SIDE, exact.y + y * SIDE, exact.side * (1 + side), exact.angle + angle)
        if not (seen := networks.sight(sitter.photograph(weights, pose, camera), region)):
            return None
        rows.append(
            (
                seen.landmarks - np.float32([SIDE / 2, SIDE / 2, 0]),
                seen.scores,
                weights,
                pose,
                seen.patch,
                seen.region.from_picture(seen.landmarks[:, :2]).astype(np.float32),
            )
        )
    columns = dict(
        zip(
            ("landmarks", "scores", "weights", "poses", "patches", "places"),
            map(np.array, zip(*rows, strict=True)),
            strict=True,
        )
    )
    return columns | {"identity": sitter.identity, "focal": np.array(camera.fx)}
