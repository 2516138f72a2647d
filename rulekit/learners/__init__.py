"""Learners. They see states, actions and next states, and know no world by name."""
