"""Step 4: laws grouped into rules that never conflict, with the probabilities of their outcomes."""
