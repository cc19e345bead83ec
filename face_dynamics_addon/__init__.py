"""The Blender side: jobs as plain functions, with thin operators and panels over them."""
