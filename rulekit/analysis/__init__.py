"""Questions about a model: scores, explanations, differences and reports."""
