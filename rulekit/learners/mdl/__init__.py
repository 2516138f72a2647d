"""The learner that chooses the rules which describe its observations most briefly."""
