"""Random expressions: single movements, and mixtures of movements that go together in speech and emotion."""

import numpy as np

from face_dynamics.core.arrays import Floats
from face_dynamics.core.channels import CHANNELS, INDEX, opposite
from face_dynamics.core.takes.gaze import FULL_TURN, IS_GAZE, set_gaze

# The chance of each mixture, and the most that it gives to the channels that begin with these words.
MIXTURES = (
    (0.55, {"jawOpen": 0.55, "mouthLowerDown": 0.5, "mouthUpperUp": 0.15, "mouthStretch": 0.25, "mouthFunnel": 0.15}),
    (0.10, {"jawOpen": 1.0, "mouthLowerDown": 0.4, "mouthStretch": 0.4}),
    (0.22, {"mouthPucker": 0.9, "mouthFunnel": 0.6, "jawOpen": 0.15}),
    (0.12, {"mouthSmile": 1.0, "cheekSquint": 0.5, "eyeSquint": 0.4, "mouthDimple": 0.3}),
    (0.18, {"mouthSmile": 0.8, "mouthUpperUp": 0.6, "mouthLowerDown": 0.9, "cheekSquint": 0.4, "noseSneer": 0.3}),
    (0.12, {"mouthPress": 0.6, "mouthRoll": 0.5, "mouthShrug": 0.3}),
    (0.10, {"mouthFrown": 0.8, "mouthShrug": 0.6}),
    (0.10, {"mouthShrugLower": 0.7, "mouthPress": 0.3, "mouthPucker": 0.2}),
    (0.22, {"browInnerUp": 1.0, "browOuterUp": 0.9, "eyeWide": 0.6}),
    (0.15, {"browDown": 1.0, "eyeSquint": 0.5, "noseSneer": 0.25}),
    (0.06, {"noseSneer": 0.9, "mouthUpperUp": 0.7, "browDown": 0.6, "cheekSquint": 0.4}),
    (0.08, {"browDown": 1.1, "noseSneer": 0.8, "cheekSquint": 0.7, "eyeSquint": 0.8, "mouthShrugLower": 0.5}),
    (0.18, {"eyeBlink": 1.4}),
    (0.04, {"eyeBlinkLeft": 2.5, "cheekSquintLeft": 0.6, "mouthSmileLeft": 0.4}),
    (0.04, {"eyeBlinkRight": 2.5, "cheekSquintRight": 0.6, "mouthSmileRight": 0.4}),
)
SINGLES = [
    name for name in CHANNELS if "Right" not in name and not name.startswith(("eyeLook", "mouthClose", "tongue"))
]
SIDEWAYS = ("jawLeft", "mouthLeft")


def random_expression(rng: np.random.Generator, *, lively: bool) -> Floats:
    """(52,). A lively one has many movements at once, and a jaw that opens less, as in talking."""
    weights, is_mixed = np.zeros(len(CHANNELS)), rng.random() < 0.6 or lively
    for chance, parts in MIXTURES if is_mixed else ():
        if rng.random() < chance:
            strength = rng.uniform(0.1, 1)
            for stem, most in parts.items():
                chosen = [name.startswith(stem) for name in CHANNELS]
                weights[chosen] += strength * most * rng.uniform(0.3, 1.2) * rng.uniform(0.92, 1.08, sum(chosen))
    for name in rng.choice(SINGLES, rng.poisson(5 if lively else 1) if is_mixed else 1):
        sides = sorted({name, opposite(name)})
        if name in SIDEWAYS or rng.random() < 0.25:
            sides = [rng.choice(sides)]
        weights[[INDEX[side] for side in sides]] += rng.uniform(0.05, 0.6) if is_mixed else rng.uniform(0.3, 1)
    if lively:
        weights[INDEX["jawOpen"]] *= 0.4
    if rng.random() < 0.2:
        weights[INDEX["mouthClose"]] = min(weights[INDEX["jawOpen"]], 0.4) * rng.uniform(0.2, 1)
    if rng.random() < (0.7 if is_mixed else 0.15):
        set_gaze(weights[None], FULL_TURN * rng.normal(0, (0.38, 0.35), (1, 2)))
    weights = weights.clip(0, 1)
    for side in ("Left", "Right"):  # A lid cannot shut twice.
        others = [name.startswith("eye") and name.endswith(side) and "Blink" not in name for name in CHANNELS]
        weights[others] *= 1 - np.where(IS_GAZE[others], 0.7, 0.9) * weights[INDEX[f"eyeBlink{side}"]]
    return weights
