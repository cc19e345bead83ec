"""Meshes, rotations, poses, cameras and the rasteriser. Nothing here knows of faces' channels or files."""
