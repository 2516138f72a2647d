"""Learn a world's rules as text that you can read, edit, export and plan with."""
