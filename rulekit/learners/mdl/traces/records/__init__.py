"""Finding and correcting the facts that a recording has wrong."""
