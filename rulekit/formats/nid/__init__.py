"""Noisy indeterministic deictic rules, as libPRADA's rules.dat, symbols.dat and state.dat."""

from rulekit.formats.nid.reading import read_nid
from rulekit.formats.nid.states import read_state
from rulekit.formats.nid.writing import write_nid

__all__ = ["read_nid", "read_state", "write_nid"]
