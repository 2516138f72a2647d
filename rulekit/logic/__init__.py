"""What a model says: its schema, formulas and rules, and the passes over them."""
