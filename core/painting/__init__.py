"""The brush: from strokes to a muscle's force."""
