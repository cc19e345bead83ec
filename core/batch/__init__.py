"""Batches of render jobs. Nothing here imports Blender: each job starts its own."""
