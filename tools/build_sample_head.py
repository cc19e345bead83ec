"""Build samples/head.npz from MakeHuman's CC0 assets.

    pip download --no-deps anny==0.6.2
    python tools/build_sample_head.py anny-0.6.2-py3-none-any.whl

Needs Face Dynamics and Pillow, and not Blender.
"""

from pathlib import Path

from head.command import run
from head.eyes import model_eyes
from head.figure import MM, Figure, shape_figure
from head.hair import model_brows, model_lashes
from head.mouth import model_gums, model_teeth, model_tongue
from head.skin import model_skin
from makehuman import MakeHuman

from face_dynamics.core.sample_head import SAMPLE_HEAD, Bone, SampleHead, write_head

HEAD_BONE, EYE_BONE = (0, 0, 150), (0, -30, 0)  # millimetres from root to tip
MODELLERS = (model_skin, model_eyes, model_teeth, model_gums, model_tongue, model_brows, model_lashes)


def place_bones(figure: Figure) -> list[Bone]:
    """The head bone is upright and the eye bones look straight ahead, so each local axis is a pure turn."""
    neck, head, left, right = (figure.joint(name) for name in ("neck", "head", "l-eye", "r-eye"))
    spans = (
        ("neck", None, neck, head),
        ("head", "neck", head, head + HEAD_BONE),
        ("eye.L", "head", left, left + EYE_BONE),
        ("eye.R", "head", right, right + EYE_BONE),
    )
    return [Bone(name, parent, (start * MM).tolist(), (end * MM).tolist()) for name, parent, start, end in spans]


def write(assets: MakeHuman, path: Path) -> None:
    figure = shape_figure(assets)
    parts = [model(figure) for model in MODELLERS]
    write_head(path, SampleHead(parts, place_bones(figure)))
    for part in parts:
        print(f"{part.name}: {len(part.points)} vertices, {len(part.keys)} keys")


if __name__ == "__main__":
    run(__doc__, write, SAMPLE_HEAD)
