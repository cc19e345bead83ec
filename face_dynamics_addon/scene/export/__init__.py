"""A character and its clips as a glTF or FBX file.

`sampling` records what plays. `stand_in` makes a still copy of the character that an engine can understand, and
Blender's exporter writes that. `gltf` and `fbx` then add the recordings to the file.
"""
