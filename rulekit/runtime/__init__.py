"""What a model does: states, the evaluator and next-state distributions."""
