"""Decoding one image or message."""
