"""Step 3: effects with their conditions, shared between actions where that is shorter."""
