"""Analyzing a performance, and showing the result."""
