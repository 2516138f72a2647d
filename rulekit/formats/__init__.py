"""Text in and out: rules, PDDL, NID, recordings, frames, logs, drawn levels, tasks and plans."""
