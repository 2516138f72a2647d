"""The induction engine: from transitions to the rules that describe them most briefly. Start at `engine.py`."""
