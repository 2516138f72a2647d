"""PDDL and PPDDL, in both directions."""

from rulekit.formats.pddl.reading.domain import read_domain
from rulekit.formats.pddl.reading.problem import read_problem
from rulekit.formats.pddl.reading.trajectory import read_trace, read_trajectory
from rulekit.formats.pddl.reading.widening import accommodating
from rulekit.formats.pddl.writing.files import PddlFiles, fast_downward_driver, write_pddl

__all__ = [
    "PddlFiles",
    "accommodating",
    "fast_downward_driver",
    "read_domain",
    "read_problem",
    "read_trace",
    "read_trajectory",
    "write_pddl",
]
