"""A mesh's vertices, shape keys and groups, at rest and as they are posed."""
