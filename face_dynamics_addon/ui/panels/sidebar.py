"""The sidebar's panels from top to bottom, which is the order of the work."""

from . import analysis, export, half_face, mapping, muscles, pose, simulate, start, takes, tissue, touch

PANELS = (start, half_face, muscles, takes, pose, mapping, tissue, touch, simulate, analysis, export)
