"""Render a take on a rig with the installed extension, from a script of your own.

    blender --background --python-exit-code 1 --python render_take.py -- RIG TAKE FOLDER [FIRST LAST]

RIG is a .blend, glTF or FBX file, or `sample`. FOLDER must not exist yet. For many takes, the `render` command adds
processes, resuming and a report.
"""

import sys
from importlib import import_module
from pathlib import Path

import bpy

# An extension's package is named for the repository that it was installed from: bl_ext.user_default.face_dynamics.
package = next(
    (addon.module for addon in bpy.context.preferences.addons if addon.module.endswith(".face_dynamics")), ""
)
if not package:
    sys.exit("Face Dynamics is not enabled. Install its zip, and start Blender without --factory-startup.")
Job = import_module(f"{package}.core.batch.job").Job
run_job = import_module(f"{package}.face_dynamics_addon.rendering").run_job

arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
if len(arguments) not in (3, 5):
    sys.exit(__doc__)
rig, take, folder, *ends = arguments

job = Job(
    rig=rig if rig == "sample" else Path(rig),
    source=Path(take),
    stem=Path(take).stem,
    outputs=("blend", "mp4", "units"),
    size=(320, 320),
    frames=range(int(ends[0]), int(ends[1]) + 1) if ends else None,
    tissue="heavy",
)
Path(folder).mkdir(parents=True)
result = run_job(job, Path(folder), lambda step, done, total: print(f"{step} {done}/{total or '?'}", flush=True))
print(*result.notes, *(f"Wrote {Path(folder, name)}" for name in job.names), sep="\n")
