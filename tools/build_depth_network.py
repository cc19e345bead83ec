"""Train samples/depth_network.npz on height maps of the face model's own people.

    python tools/build_depth_network.py FOLDER

Needs Face Dynamics and PyTorch, and not Blender. It takes about half an hour. FOLDER keeps the maps, so a second run
only trains.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from portraits.depth_learning import learn
from portraits.depth_sittings import DepthStudio
from portraits.sitter import Studio
from threadpoolctl import threadpool_limits

from face_dynamics.core.files import atomic_path
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.tracking.depth.network import SHIPPED_NETWORK, save_network

PEOPLE, IN_A_FILE, STEPS = 10_000, 100, 24_000


@cache
def studio() -> DepthStudio:
    return DepthStudio(Studio(load_model()))


def render(path: Path) -> None:
    """The people from the seed that names the file."""
    with threadpool_limits(1), atomic_path(path) as scratch:
        maps, weights = zip(*(studio().sitting(int(path.stem) + each) for each in range(IN_A_FILE)), strict=True)
        np.savez(scratch, maps=maps, weights=weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=PEOPLE)
    parser.add_argument("--steps", type=int, default=STEPS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = [arguments.folder / f"{seed}.npz" for seed in range(0, arguments.people, IN_A_FILE)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(render, [path for path in paths if not path.exists()]))
    maps, weights = (np.concatenate([np.load(path)[name] for path in paths]) for name in ("maps", "weights"))
    network = learn(maps, weights, studio().inner_products(), arguments.steps)
    save_network(network, SHIPPED_NETWORK)
    print(f"Wrote {SHIPPED_NETWORK}, from {len(maps)} people")


if __name__ == "__main__":
    main()
