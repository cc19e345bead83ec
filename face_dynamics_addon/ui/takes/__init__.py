"""Importing takes, and switching between them."""
