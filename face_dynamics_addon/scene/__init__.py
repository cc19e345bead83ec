"""The only code that reads or writes Blender data: meshes, keys, curves and bones."""
