"""Step 2: for an effect, the condition that most briefly says when it happens."""
