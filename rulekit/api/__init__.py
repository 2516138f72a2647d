"""The public functions, and what a SOURCE, MODEL or TASK names."""
