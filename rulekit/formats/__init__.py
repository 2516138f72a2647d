"""Text in and out: rules, PDDL, NID, recordings and tasks."""
