"""Blender's data as arrays and plain values. Nothing here knows of muscles' forces, bakes or takes."""
