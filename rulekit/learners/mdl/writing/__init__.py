"""Step 5: the rules as a person would write them."""
