"""Watching real processes, which may end at any moment."""

import os
import time
from contextlib import suppress

import psutil

PATIENCE = 600  # Seconds. It only ends a hang: no test should come near it, however busy the machine.
HOLD = """
import pathlib, sys, threading
def hold(event, arguments):
    if event in ("open", "os.rename") and any(str(each).endswith({name!r}) for each in arguments[:2]):
        pathlib.Path(__file__).with_name("reached").touch()
        threading.Event().wait()
if "render-job" in sys.orig_argv:
    sys.addaudithook(hold)
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def children_with(parent, *words):
    """The running children whose command lines hold all the words."""
    found = []
    for child in parent.children():
        with suppress(psutil.NoSuchProcess):
            if all(word in " ".join(child.cmdline()) for word in words):
                found.append(child)
    return found


def holding_jobs(name, folder):
    """An environment in which a job stops for good as it reads or writes a file, and a test of whether one has."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(HOLD.format(name=name))
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path}, (folder / "reached").exists


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
