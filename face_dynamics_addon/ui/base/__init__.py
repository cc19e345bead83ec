"""What the features' operators and panels share."""
