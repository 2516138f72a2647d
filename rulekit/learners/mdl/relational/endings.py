"""`ends when`: the conditions that tell final states from the others."""

from collections.abc import Sequence

from rulekit.learners.mdl.relational.contexts import context, readable, trimmed
from rulekit.learners.mdl.relational.features import verdict_length
from rulekit.learners.mdl.relational.masks import mask_of, union
from rulekit.learners.mdl.relational.references import all_tests, with_references
from rulekit.learners.mdl.relational.scope import Scope
from rulekit.learners.mdl.relational.trees import shortest_tree
from rulekit.logic.formulas import Exists, all_of
from rulekit.logic.rules import Ending
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition


def endings(vocabulary: Model, transitions: Sequence[Transition]) -> tuple[list[Ending], int]:
    """The endings, and the number of distinct states that they misjudge."""
    if not any(step.terminal for step in transitions):
        return [], 0
    states, verdicts = zip(*dict.fromkeys((step.next, step.terminal) for step in transitions))
    final = mask_of([row for row, terminal in enumerate(verdicts) if terminal])
    scope = with_references(Scope.of(vocabulary, states), [set()] * len(states))
    tests = all_tests(scope, final)
    tree = shortest_tree(scope.everything, tests, lambda rows: verdict_length(rows, final))
    leaves = [leaf for leaf in tree.leaves if 2 * (leaf.rows & final).bit_count() > leaf.rows.bit_count()]
    found = []
    for leaf in leaves:
        [alone] = trimmed(scope, [leaf], [frozenset()], tests)
        references, parts = context(scope, alone, frozenset())
        variables = tuple(term.variable for term in references)
        found.append(Ending(Exists(variables, all_of(parts)) if variables else all_of(parts)))
    wrong = union(leaf.rows for leaf in leaves) ^ final
    return [readable(ending, vocabulary) for ending in found], wrong.bit_count()
