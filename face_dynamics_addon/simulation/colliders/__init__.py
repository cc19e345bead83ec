"""The objects that touch a face: which they are, where they are over a shot, and what is stored about them."""
