"""A character's take list, and each take's actions over the user's own animation."""
