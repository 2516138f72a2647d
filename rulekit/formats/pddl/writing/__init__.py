"""Models and tasks as PDDL and PPDDL text."""
