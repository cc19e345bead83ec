"""What a .blend stores on objects, meshes and collections, with its format versions. Data only."""
