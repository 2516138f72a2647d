"""PDDL and PPDDL text as models, tasks and transitions."""
