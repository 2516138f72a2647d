"""Levels drawn in text, with a legend and a goal."""

from rulekit.formats.levels.reading import read_level

__all__ = ["read_level"]
