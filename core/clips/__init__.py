"""Clips for engines: morph targets, skeletons, and the containers of glTF and FBX files."""
