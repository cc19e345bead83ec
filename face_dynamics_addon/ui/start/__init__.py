"""Getting a face to work on: the sample head, the examples, and making a half face whole."""
