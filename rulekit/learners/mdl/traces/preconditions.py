"""The atoms that held whenever an action worked."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import log, prod

from rulekit.learners.induction.budget import Budget
from rulekit.learners.mdl.traces.records.replay import free_length
from rulekit.learners.mdl.traces.steps import Steps, batches
from rulekit.logic.formulas import Atom
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_SYMMETRIC = 0.8
"""The share of a relation's facts whose mirror image must hold, in data with wrong records."""


def held(
    vocabulary: Model, action: ActionType, transitions: Sequence[Transition], dropped: float, budget: Budget
) -> list[Atom]:
    """The atoms that hold before all these steps, if a share of the true facts may have been `dropped`."""
    before, after, total, atoms = Counter[Atom](), Counter[Atom](), 0, list[Atom]()

    def always(atom: Atom) -> bool:
        """Whether its misses are better explained by wrong records than by its being free to vary."""
        misses, removed = total - before[atom], 2 * after[atom] < before[atom]
        if not (misses and dropped):
            return not misses
        records = misses if removed else 2 * misses  # What stays would be missing from the next state too.
        return misses <= dropped * total or -1.5 * log(dropped) * records < free_length(total, misses, removed)

    for batch in batches(transitions):
        steps = Steps(vocabulary, action, batch)
        for atom, rows in steps.atoms.items():
            before[atom] += int(rows.sum())
            after[atom] += int(steps.after(atom).sum()) if dropped else 0
        total += len(batch)
        if not (atoms := [*filter(always, before)]) or budget.spent:
            break
    return atoms


def is_vacuous(atom: Atom, action: ActionType, vocabulary: Model, states: Sequence[State]) -> bool:
    """Whether it is true of all arguments in all these states, so that they cannot show it to matter."""
    variables = [parameter for parameter in action.parameters if parameter.name in free_variables(atom)]
    solutions, below = vocabulary.evaluator.solver(variables, atom), vocabulary.schema.with_subclasses
    return all(
        len(solutions(state)) == prod(sum(len(state.group(cls)) for cls in below(v.classes)) for v in variables)
        for state in states
    )


def without_mirror_images(
    atoms: Sequence[Atom], removed: Collection[Atom], states: Sequence[State], misrecorded: bool
) -> list[Atom]:
    """Of atoms that say the same in a symmetric relation, those that the action removes, or else the first."""

    def mirrors(atom: Atom, other: Atom) -> bool:
        if atom.relation != other.relation or {*atom.arguments} != {*other.arguments}:
            return False
        order = [other.arguments.index(term) for term in atom.arguments]
        tables = dict.fromkeys(state.table(atom.relation) for state in states)
        mirrored = [tuple(row[place] for place in order) in table.rows for table in tables for row in table]
        return sum(mirrored) >= len(mirrored) * (_SYMMETRIC if misrecorded else 1)

    kept = [atom for atom in atoms if atom in removed]
    for atom in atoms:
        if atom not in kept and not any(mirrors(atom, other) for other in kept):
            kept.append(atom)
    return [atom for atom in atoms if atom in kept]
