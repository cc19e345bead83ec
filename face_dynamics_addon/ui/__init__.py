"""Operators, panels and viewport tools: thin layers over the features."""
