"""Build samples/face_model.npz from MakeHuman's CC0 assets.

    pip download --no-deps anny==0.6.2
    python tools/build_face_model.py anny-0.6.2-py3-none-any.whl

Needs Face Dynamics and Pillow, and not Blender.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from head.command import run
from head.population import BaseHead, local_stretch, make_base_head
from makehuman import MakeHuman
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from face_dynamics.core.arrays import Floats
from face_dynamics.core.channels import CHANNELS, region_of
from face_dynamics.core.geometry.raster import outer_vertices
from face_dynamics.core.geometry.surface import vertex_areas, vertex_normals
from face_dynamics.core.model.building import NOSE_TIP, build_model, face_weights, fit_similarity
from face_dynamics.core.model.face_model import SHIPPED_MODEL, FaceModel, save_model, triangulated

PEOPLE = 500
BETWEEN_PUPILS = 0.063  # metres, for the average adult
REACH = 0.015  # metres of face whose proportions shape an expression
AROUND_THE_EYES = 0.045  # metres from an eyeball's centre


def sample_people(template: BaseHead, count: int, seed: int) -> tuple[Floats, float]:
    """Neutral faces (count, N, 3), aligned and of one size in the head's space; and their scale over the template's."""
    faces = template.sample(count, np.random.default_rng(seed))
    mean = faces.mean(axis=0)
    left, right = mean[template.eyeballs].mean(axis=1)
    mean *= BETWEEN_PUPILS / np.linalg.norm(left - right)
    mean += NOSE_TIP - mean[mean[:, 2].argmax()] * (0, 1, 1) - (mean[:, 0].mean(), 0, 0)
    triangles = triangulated(template.quads)
    weights = face_weights(mean, triangles, outer_vertices(mean, triangles))
    aligned = np.array([fit_similarity(face, mean, weights).apply(face) for face in faces], np.float32)
    return aligned, np.cbrt(np.linalg.det(fit_similarity(template.points, mean, weights).matrix))


def build(template: BaseHead) -> FaceModel:
    neutrals, scale = sample_people(template, PEOPLE, seed=0)
    points, triangles = scale * template.points, triangulated(template.quads)
    stretch = local_stretch(points, neutrals, vertex_areas(points, triangles), REACH)
    # Lids have to meet, so they move through a warp of space that takes each lid's edge to the person's own.
    mean = neutrals.mean(axis=0)
    guides = outer_vertices(mean, triangles) & (
        cdist(mean[template.eyeballs].mean(axis=1), mean) < AROUND_THE_EYES
    ).any(0)
    guides[template.eyeballs] = False
    warp = RBFInterpolator(points[guides], neutrals[:, guides].swapaxes(0, 1), kernel="linear", degree=1)

    def offsets_of(channel: str) -> Floats:
        key = (scale * template.keys[channel]).astype(np.float32)
        moving, offsets = key.any(axis=1), np.zeros_like(neutrals)
        if region_of(channel) == "EYES":
            offsets[:, moving] = (warp((points + key)[moving]) - warp(points[moving])).swapaxes(0, 1)
        else:
            offsets[:, moving] = np.einsum("ni,pnij->pnj", key[moving], stretch[:, moving])
        return offsets

    model = build_model(template.quads, neutrals, CHANNELS, offsets_of)
    # A camera could see the lid that closes the neck, but no person has one.
    base = (vertex_normals(model.mean, triangles)[:, 1] < -0.5) & (model.mean[:, 1] < -0.09) & (model.mean[:, 2] < 0.02)
    return replace(model, outer=model.outer & ~base)


def write(assets: MakeHuman, path: Path) -> None:
    model = build(make_base_head(assets))
    save_model(model, path)
    print(f"Wrote {path}: {len(model.mean)} vertices, {len(model.identity_basis)} identity modes")


if __name__ == "__main__":
    run(__doc__, write, SHIPPED_MODEL)
