"""Acting in a world: executing plans and exploring."""
