"""The sidebar's panels from top to bottom, which is the order of the work."""

from . import export, muscles, simulate, start, tissue

CLASSES = (*start.CLASSES, *muscles.CLASSES, *tissue.CLASSES, *simulate.CLASSES, *export.CLASSES)
