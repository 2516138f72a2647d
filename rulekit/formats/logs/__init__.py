"""CSV and TSV logs, with a row for each object at each step."""

from rulekit.formats.logs.steps import read_log

__all__ = ["read_log"]
