"""From a capture to a take on a character."""
