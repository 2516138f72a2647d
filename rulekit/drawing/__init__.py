"""States as people see them: in words, in a terminal, in a page and in an animation."""
