"""MakeHuman's whole figure, given the sample head's looks, origin and expressions."""

from dataclasses import dataclass

import numpy as np
from makehuman import MakeHuman

from face_dynamics.core.arrays import Floats, Indices
from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.sample_head import SampleMaterial, SampleMesh

from .modelling import QuadMesh

MM = 0.001
ORIGIN = np.array([0, -40, 570])  # the front of the neck's base, in MakeHuman's figure
STILL = 0.15  # a key that moves a part less than this is left off it

LOOKS = {
    "mouth/mouth-angles-up": 0.25,
    "mouth/mouth-cupidsbow-incr": 0.3,
    "cheek/l-cheek-bones-incr": 0.3,
    "cheek/r-cheek-bones-incr": 0.3,
    "nose/nose-point-width-decr": 0.2,
}
EYES_OPENED = 0.15  # share of eyeWide built into the rest pose, whose lids otherwise look sleepy
BLINK = 0.86  # share of MakeHuman's blink, which drives the upper lid 2.5 mm through the lower
JAW_IN_TONGUE_OUT = 0.25  # share of jawOpen, so that the tongue has a way out


@dataclass(frozen=True)
class Figure:
    assets: MakeHuman
    points: Floats
    keys: dict[str, Floats]

    def joint(self, name: str) -> Floats:
        centre: Floats = self.points[self.assets.group(f"joint-{name}")].mean(axis=0)
        return centre

    def quads_of(self, group: str) -> Indices:
        quads = self.assets.mesh.quads
        return quads[np.isin(quads, self.assets.group(group)).all(axis=1)]


def shape_figure(assets: MakeHuman) -> Figure:
    points = (assets.mesh.points + sum(share * assets.target(name) for name, share in LOOKS.items())) / MM - ORIGIN
    keys = {channel: assets.face_unit(channel) / MM for channel in CHANNELS}
    for side in ("Left", "Right"):
        opening = EYES_OPENED * keys[f"eyeWide{side}"]
        points += opening
        keys[f"eyeBlink{side}"] = BLINK * (keys[f"eyeBlink{side}"] - opening)
        keys[f"eyeWide{side}"] -= opening
    keys["tongueOut"] += JAW_IN_TONGUE_OUT * keys["jawOpen"]
    return Figure(assets, points, keys)


def make_part(
    name: str,
    surface: QuadMesh,
    keys: dict[str, Floats],
    materials: list[SampleMaterial],
    *,
    slots: Indices | None = None,
    weights: dict[str, Floats] | None = None,
    uvs: Floats | None = None,
) -> SampleMesh:
    """A part in metres, with only the keys that move it. By default it has one finish and rides on the head bone."""
    return SampleMesh(
        name=name,
        points=surface.points * MM,
        quads=surface.quads,
        colours=surface.colours,
        materials=materials,
        slots=np.zeros(len(surface.quads), int) if slots is None else slots,
        keys={key: offsets * MM for key, offsets in keys.items() if np.abs(offsets).max() > STILL},
        weights=weights or {"head": np.ones(len(surface.points))},
        uvs=np.empty(0) if uvs is None else uvs,
    )
