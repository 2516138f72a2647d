"""Search for plans and policies in a model."""
