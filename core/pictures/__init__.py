"""Lettering and movies, for previews and plots."""
