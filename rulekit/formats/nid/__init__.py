"""Noisy indeterministic deictic rules, as libPRADA's rules.dat and symbols.dat."""

from rulekit.formats.nid.reading import read_nid
from rulekit.formats.nid.writing import write_nid

__all__ = ["read_nid", "write_nid"]
