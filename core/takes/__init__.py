"""Takes: recorded performances, their edits and their file formats."""
