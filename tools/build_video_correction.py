"""Learn samples/video_correction.npz from pictures of the face model's own people.

    python tools/build_video_correction.py FOLDER

Needs Face Dynamics and the landmark model, and not Blender. It renders for about six minutes. FOLDER keeps what the
networks saw of each person, so a second run only fits.
"""

import argparse
from pathlib import Path

import numpy as np
from portraits.learning import learn
from portraits.sitter import Studio
from portraits.sittings import landmark_vertices, sitting

from face_dynamics.core.files import atomic_path
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.tracking.video.correction import SHIPPED_CORRECTION
from face_dynamics.core.tracking.video.landmarker_file import read_landmarker
from face_dynamics.core.tracking.video.landmarks.networks import Networks

PEOPLE = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=PEOPLE)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    studio, networks = Studio(load_model()), Networks(read_landmarker())
    vertices, sittings = landmark_vertices(studio, networks), []
    for seed in range(arguments.people):
        path = arguments.folder / f"{seed}.npz"
        if not path.exists() and (seen := sitting(studio, networks, vertices, seed)):
            with atomic_path(path) as scratch:
                np.savez(scratch, **seen)
        if path.exists():
            sittings.append(dict(np.load(path)))
    correction = learn(
        {name: np.array([each[name] for each in sittings]) for name in sittings[0]}, studio.model, vertices
    )
    with atomic_path(SHIPPED_CORRECTION) as scratch:
        np.savez(scratch, **{name: array.astype(np.float32) for name, array in vars(correction).items()})
    print(f"Wrote {SHIPPED_CORRECTION}, from {len(sittings)} people")


if __name__ == "__main__":
    main()
