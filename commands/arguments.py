"""Kinds of argument that are not one command's own."""

import argparse
import re
from typing import TypeAlias

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

SIDES = range(16, 4097, 2)  # pixels; H.264 needs even sides


def size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[xX](\d+)", text)
    if not match or any(int(side) not in SIDES for side in match.groups()):
        raise argparse.ArgumentTypeError(f'"{text}" is not two even numbers from {SIDES[0]} to {SIDES[-1]}, as 640x400')
    return int(match[1]), int(match[2])


def frames(text: str) -> range:
    match = re.fullmatch(r"(\d+)-(\d+)", text)
    if not match or int(match[1]) > int(match[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not a first and a last frame, as 1-24')
    return range(int(match[1]), int(match[2]) + 1)
