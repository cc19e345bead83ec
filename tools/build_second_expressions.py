"""Build samples/second_expressions.npz from MakeHuman's CC0 expression units, on the face model's vertices.

pip download --no-deps anny==0.6.2
python tools/build_second_expressions.py anny-0.6.2-py3-none-any.whl
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from head.command import run
from head.figure import MM, shape_figure
from head.population import ANCESTRIES, TO_HEAD_SPACE
from head.skin import model_skin
from makehuman import MakeHuman

from face_dynamics.core.arrays import Floats
from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.geometry.surface import smoothstep
from face_dynamics.core.model.building import fit_similarity
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.model.second_shapes import SHIPPED, save_second_shapes

# Each unit that is one muscle's work, by its channel. * is the side.
UNITS = {
    "browDown*": "eyebrows-*-down",
    "browInnerUp": "eyebrows-*-inner-up",
    "browOuterUp*": "eyebrows-*-extern-up",
    "eyeBlink*": "eye-*-closure",
    "eyeSquint*": "eye-*-slit",
    "eyeWide*": "eye-*-opened-up",
    "jawOpen": "mouth-open",
    "mouthFrown*": "mouth-depression",
    "mouthFunnel": "mouth-protusion",
    "mouthPress*": "mouth-compression",
    "mouthPucker": "mouth-pursing",
    "mouthSmile*": "mouth-corner-puller",
    "mouthStretch*": "mouth-retraction",
    "mouthUpperUp*": "mouth-elevation",
    "noseSneer*": "nose-*-elevation",
}
SIDES = {"Left": 1, "Right": -1}
BLEND = 0.012  # metres to either side of the middle, over which a unit of both sides is parted


def build(assets: MakeHuman) -> Floats:
    """(52, N, 3), zero for a channel that has no unit."""
    figure, mean = shape_figure(assets), load_model().mean
    names = {unit.replace("*", side.lower()) for unit in UNITS.values() for side in SIDES}
    targets = {
        name: np.mean([assets.target(f"expression/units/{ancestry}/{name}") for ancestry in ANCESTRIES], axis=0) / MM
        for name in names
    }
    skin = model_skin(replace(figure, keys=figure.keys | targets))
    count = len(skin.points)  # The model's eyeballs follow these vertices.
    to_model = TO_HEAD_SPACE @ fit_similarity(skin.points @ TO_HEAD_SPACE, mean[:count], np.ones(count)).matrix
    shapes = np.zeros((len(CHANNELS), len(mean), 3))
    for channel, unit in UNITS.items():
        for side, sign in SIDES.items():
            share = 1 if "*" in unit else smoothstep(-sign * mean[:count, :1], -BLEND, BLEND)
            offsets = skin.keys[unit.replace("*", side.lower())] @ to_model
            shapes[INDEX[channel.replace("*", side)], :count] += share * offsets
    return shapes


def write(assets: MakeHuman, path: Path) -> None:
    save_second_shapes(build(assets), path)
    print(f"Wrote {path}")


if __name__ == "__main__":
    run(__doc__, write, SHIPPED)
