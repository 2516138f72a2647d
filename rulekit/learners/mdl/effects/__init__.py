"""Step 1: the few effects that account for all the changes."""
