"""Arrays in, arrays out. Nothing in this package imports Blender."""
