"""Time every operator and command, with its peak memory, on a small input and on one ten times the usual size.

    python benchmarks/everything.py [--size small|large] [--only GROUP...]

| Input | Small | Large |
|---|---|---|
| mesh, bare, bones | The sample head with its keys, with none, and with two face bones | With 16 times the vertices |
| touch | The example of a poke | With 16 times the vertices |
| take, live | 6 seconds at 60 fps | 10 minutes, of which export_clip writes 100 seconds |
| clips | Two takes of 6 seconds | Two of 50 seconds |
| video | 30 frames of the sample | 1,000 frames |
| capture | 30 frames of 240 x 240 | 3,000 frames |
| people | 2, of 5 scans each | 50 |
| picture | One frame of 120 x 80 | One of 1900 x 1266 |

Prints Markdown. Exits with 1 if an operator or command has no row, if one fails, or if start-up is over its budget.
Needs Linux, which can reset a process's peak memory. This process stays small, since a child's peak starts at its
parent's.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from face_dynamics.cli import SUBCOMMANDS
from face_dynamics.core.tracking.video.landmarker_file import NeedsLandmarker, find_landmarker

HERE = Path(__file__).resolve().parent
SIZES = ("small", "large")
# The sessions of harness/sessions.py.
OPERATOR_GROUPS = ("mesh", "bare", "bones", "touch", "take", "clips", "live", "capture", "video")
START_UP_RUNS = 5
COMMAND = "import sys; from face_dynamics.cli import main; sys.exit(main())"
ENABLE = (
    "import bpy, time; start = time.perf_counter(); import face_dynamics; face_dynamics.register(); "
    "print(time.perf_counter() - start)"
)
# By name: what makes the input large, and the arguments, which name the files of harness/inputs.py.
COMMANDS = {
    "demo": ("picture", "-o demo --frames 1-1 --size {picture}"),
    "convert": ("take", "take.csv -o converted.csv"),
    "track": ("capture", "capture -o tracked.csv"),
    "record": ("take", "--recover take.recording -o recorded.csv"),
    "send": ("take", "take.csv --host 127.0.0.1 --port {port} --speed 1000"),
    "analyze": ("take", "take.csv -o units.csv --plot units.png"),
    "model": ("people", "scans -o model.npz"),
    "render": ("take", "sample take.csv -o rendered --outputs blend"),
}
ON_VIDEO = "track video.mp4 -o tracked.csv"  # It and the session "video" need the landmark model.
PICTURES = {"small": "120x80", "large": "1900x1266"}  # The demo's own has a sixteenth of the large one's pixels.


def run(folder: Path, *arguments: object) -> tuple[str, list[float]]:
    """What Python prints with these arguments, and its seconds, seconds of CPU and peak megabytes."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        figures = [time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6]
        log.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, arguments))} failed:\n{log.read()}")
        return log.read(), figures


def measure(folder: Path, size: str, groups: list[str]) -> dict[tuple[str, str], list[float]]:
    """Figures by name and input."""
    run(HERE, "-m", "harness.inputs", size, folder)
    rows = {}
    for group in groups:
        print(f"{size}: {group}", file=sys.stderr, flush=True)
        if group == "video":
            try:
                find_landmarker()
            except NeedsLandmarker as error:
                print(f"Left out. {error}", file=sys.stderr)
                continue
            rows["face-dynamics track", group] = run(folder, "-c", COMMAND, *ON_VIDEO.split())[1]
        if group in COMMANDS:
            grown, arguments = COMMANDS[group]
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:  # for what `send` sends
                listener.bind(("127.0.0.1", 0))
                arguments = arguments.format(picture=PICTURES[size], port=listener.getsockname()[1]).split()
                rows[f"face-dynamics {group}", grown] = run(folder, "-c", COMMAND, group, *arguments)[1]
        else:
            run(folder, HERE / "harness" / "sessions.py", group, size)
            timed = json.loads((folder / "timed.json").read_text())
            rows |= {(name, group): figures for name, figures in timed.items()}
    return rows


def untimed(names: set[str]) -> list[str]:
    """The operators and commands that exist and are not among `names`."""
    listing = "import bpy, face_dynamics; face_dynamics.register(); print(*dir(bpy.ops.face_dynamics))"
    operators = run(HERE, "-c", listing)[0].splitlines()[-1].split()
    commands = [f"face-dynamics {module.__name__.rpartition('.')[2]}" for module in SUBCOMMANDS]
    commands.remove("face-dynamics render_job")  # what render runs in each job's process
    return [name for name in (*operators, *commands) if name not in names]


def print_table(columns: dict[str, dict[tuple[str, str], list[float]]]) -> None:
    print("| Operator or command | Input |", *(f"{size.title()}: s | CPU s | MB |" for size in columns))
    print("|---|---|" + "---|" * 3 * len(columns))
    for row in next(iter(columns.values())):
        cells = ("{:.3f} | {:.3f} | {:.0f} |".format(*column[row]) for column in columns.values())
        print(f"| `{row[0]}` | {row[1]} |", *cells)


def check_start_up() -> list[str]:
    """Print the median times of starting, and return those that are over budget."""
    runs = range(START_UP_RUNS)
    timed = {
        "Enabling the extension": (median(float(run(HERE, "-c", ENABLE)[0].split()[-1]) for _ in runs), 0.1),
        "`face-dynamics --help`": (median(run(HERE, "-c", COMMAND, "--help")[1][0] for _ in runs), 0.3),
    }
    print("\n| Start-up | Seconds | Budget |\n|---|---|---|")
    for name, (seconds, budget) in timed.items():
        print(f"| {name} | {seconds:.3f} | {budget} |")
    return [f"{name} is over its budget." for name, (seconds, budget) in timed.items() if seconds >= budget]


def main() -> None:
    groups = [*OPERATOR_GROUPS, *COMMANDS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", choices=SIZES, help="this size alone")
    parser.add_argument("--only", nargs="+", choices=groups, help="these operators' inputs, or commands, alone")
    options = parser.parse_args()
    columns = {}
    for size in [options.size] if options.size else SIZES:
        with tempfile.TemporaryDirectory() as folder:
            columns[size] = measure(Path(folder), size, options.only or groups)
    print_table(columns)
    if options.only:
        return
    faults = [f"{name} has no row." for name in untimed({name for name, _ in columns[size]})] + check_start_up()
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
