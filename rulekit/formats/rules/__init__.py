"""Reading the rule language. Writing it is `str(model)`."""

from rulekit.formats.rules.reading import parse_condition, parse_model

__all__ = ["parse_condition", "parse_model"]
