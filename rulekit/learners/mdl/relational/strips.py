"""The STRIPS operator that fits an action best: the fewest effects, and the facts that held every time."""

from collections.abc import Sequence
from math import log

from rulekit.learners.mdl.relational.effects import Candidate, Evidence
from rulekit.learners.mdl.relational.masks import Mask
from rulekit.learners.mdl.relational.records.cleaning import Misrecording
from rulekit.learners.mdl.relational.records.replay import free_length
from rulekit.learners.mdl.relational.scope import Pattern, Scope
from rulekit.logic.formulas import Atom
from rulekit.logic.rules import SetFact

_SUSPECT = 16.0
_MOST_SUSPECTS = 2
_RARE = 0.05
"""A miss is suspect only if an atom has so few, in number and as a share of its rows."""
_SYMMETRIC = 0.8
"""The share of a relation's facts whose mirror image must hold, in data with wrong records."""


def fewest_effects(evidence: Evidence, candidates: Sequence[Candidate], doubtful: bool) -> list[Candidate]:
    """Effects that get the most slots right where anything changed.

    One object in two argument places lets several effects explain a change. Those that are never wrong come
    first, then those that explain most, and then the removal of a fact that always held. With `doubtful`
    records, a few changes among many rows are no reason for an effect.
    """
    slots = evidence.slots(evidence.changed)
    rows = evidence.changed.bit_count()
    least = max(min(2, rows), rows / 10) if doubtful else 1

    def mistakes(effects: Sequence[Candidate]) -> Mask:
        return evidence.mistakes(effects) & slots

    def merit(candidate: Candidate) -> tuple[bool, bool, int, float]:
        after = mistakes([*chosen, candidate])
        gain = now.bit_count() - after.bit_count()
        return gain >= least, not after & ~now, gain, -candidate.length

    chosen: list[Candidate] = []
    while candidates and (now := mistakes(chosen)) and merit(best := max(candidates, key=merit))[0]:
        chosen.append(best)
    for candidate in reversed(chosen.copy()):
        others = [other for other in chosen if other is not candidate]
        if mistakes(others).bit_count() <= mistakes(chosen).bit_count():
            chosen = others
    return chosen


def preconditions(
    scope: Scope, worked: Mask, effects: Sequence[Candidate], doubt: Misrecording | None
) -> dict[Pattern, Mask]:
    """The atoms that held whenever the action worked, but for mirror images."""
    removed = [c.effect.atom for c in effects if isinstance(c.effect, SetFact) and not c.effect.holds]

    def always(pattern: Pattern, misses: int) -> bool:
        """Whether misses are better explained by wrong records than by the atom's being free to vary."""
        if not (misses and doubt and doubt.slips):
            return not misses
        rows, gone = worked.bit_count(), pattern.atom() in removed
        records = misses if gone else 2 * misses  # What stays would be missing from the next state too.
        return misses <= doubt.dropped * rows or -1.5 * log(doubt.dropped) * records < free_length(rows, misses, gone)

    held = {pattern: mask for pattern, mask in scope.atoms.items() if always(pattern, (worked & ~mask).bit_count())}
    return {pattern: held[pattern] for pattern in _unmirrored(scope, list(held), removed, bool(doubt))}


def suspicion(scope: Scope, effects: Sequence[Candidate], opening: Mask) -> float:
    """The code length of believing the records that alone keep an atom from being a precondition.

    They are in the `opening` rows of runs, and an effect hides them, so no other state can bear them out.
    """
    written = {candidate.effect.atom for candidate in effects if isinstance(candidate.effect, SetFact)}
    misses = (scope.everything & ~mask for pattern, mask in scope.atoms.items() if pattern.atom() in written)
    most = min(_MOST_SUSPECTS, len(scope.states) * _RARE)
    counts = (missed.bit_count() for missed in misses if not missed & ~opening)
    return _SUSPECT * sum(count for count in counts if count <= most)


def _unmirrored(scope: Scope, held: list[Pattern], removed: Sequence[Atom], doubtful: bool) -> list[Pattern]:
    """Of atoms that say the same in a symmetric relation, the one in the order of the parameters."""
    kept: list[Pattern] = []
    for pattern in sorted(held, key=lambda pattern: pattern.atom() not in removed):
        twins = (other for other in kept if other.relation == pattern.relation)
        if pattern.atom() in removed or not any(_mirrors(scope, pattern, t, doubtful) for t in twins):
            kept.append(pattern)
    return [pattern for pattern in held if pattern in kept]


def _mirrors(scope: Scope, pattern: Pattern, other: Pattern, doubtful: bool) -> bool:
    if set(pattern.places) != set(other.places):
        return False
    order = [other.places.index(term) for term in pattern.places]
    tables = dict.fromkeys(state.table(pattern.relation) for state in scope.states)
    mirrored = [tuple(row[place] for place in order) in table.rows for table in tables for row in table]
    return sum(mirrored) >= len(mirrored) * (_SYMMETRIC if doubtful else 1)
