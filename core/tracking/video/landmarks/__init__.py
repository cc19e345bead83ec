"""Finding a face in pictures, following it, and running the networks that give its landmarks."""
