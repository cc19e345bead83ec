"""Watching real processes, which may end at any moment."""

import time
from contextlib import suppress

import psutil

PATIENCE = 120  # seconds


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


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
