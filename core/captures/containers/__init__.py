"""One module for each container. `read(path)` gives a StoredCapture, or None if the path is not of its kind."""
