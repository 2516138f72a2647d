"""PDDL and PPDDL, in both directions."""

from rulekit.formats.pddl.planners import fast_downward_driver
from rulekit.formats.pddl.reading.domain import read_domain
from rulekit.formats.pddl.reading.problem import read_problem
from rulekit.formats.pddl.reading.trajectory import read_trace, read_trajectory
from rulekit.formats.pddl.reading.widening import widened_for
from rulekit.formats.pddl.writing.files import PddlFiles, write_pddl

__all__ = [
    "PddlFiles",
    "fast_downward_driver",
    "read_domain",
    "read_problem",
    "read_trace",
    "read_trajectory",
    "widened_for",
    "write_pddl",
]
