"""Reading ordinary pictures: videos, image sequences and stills."""
