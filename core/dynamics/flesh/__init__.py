"""Flesh on the skull: the tissue that the head, gravity and the jaw shake."""
