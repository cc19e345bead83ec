"""The sidebar's panels from top to bottom, which is the order of the work."""

from . import analysis, export, half_face, mapping, muscles, pose, simulate, start, takes, tissue

CLASSES = (
    *start.CLASSES,
    *half_face.CLASSES,
    *muscles.CLASSES,
    *takes.CLASSES,
    *pose.CLASSES,
    *mapping.CLASSES,
    *tissue.CLASSES,
    *simulate.CLASSES,
    *analysis.CLASSES,
    *export.CLASSES,
)
