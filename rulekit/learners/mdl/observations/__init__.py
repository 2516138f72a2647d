"""What was seen, kept as columns, and formulas evaluated on all of it at once."""
