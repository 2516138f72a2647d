"""One action's `requires` and rules: its STRIPS operator if that explains the data, or else a tree of rules."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rulekit.learners.base import with_evidence
from rulekit.learners.mdl.relational.contexts import context, readable, safeguards, trimmed
from rulekit.learners.mdl.relational.effects import Candidate, Evidence
from rulekit.learners.mdl.relational.guards import conditional, universal
from rulekit.learners.mdl.relational.masks import intersection, members
from rulekit.learners.mdl.relational.outcomes import Mixture, Outcomes, noise_lengths
from rulekit.learners.mdl.relational.records.cleaning import Misrecording
from rulekit.learners.mdl.relational.references import all_tests, with_references
from rulekit.learners.mdl.relational.scope import Scope
from rulekit.learners.mdl.relational.strips import fewest_effects, preconditions
from rulekit.learners.mdl.relational.trees import Leaf, Tree, shortest_tree
from rulekit.logic.formulas import Expr, all_of, conjuncts
from rulekit.logic.rules import Effect, Outcome, Rule, SetFact, Trigger
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_SLIP = 4.0
"""The code length of a wrong record that cleaning missed."""


class Learned(NamedTuple):
    action: ActionType
    rules: list[Rule]
    unexplained: int = 0
    """The transitions that are left to noise."""


class Operator:
    """The best STRIPS account of an action."""

    def __init__(
        self, vocabulary: Model, action: ActionType, transitions: Sequence[Transition], doubt: Misrecording | None
    ) -> None:
        self.action = action
        self.doubt = doubt if doubt and doubt.slips else None
        states, arguments = [t.state for t in transitions], [t.action.arguments for t in transitions]
        self.scope = scope = Scope.of(vocabulary, states, action.parameters, arguments)
        self.evidence = evidence = Evidence(scope, [t.next for t in transitions])
        self.effects = fewest_effects(evidence, evidence.candidates(), bool(self.doubt))
        self._wrong = evidence.rows(evidence.mistakes(self.effects))
        # Where failures are recorded, a step that changed nothing may be one although the effects hold after it.
        changed = (self.doubt and evidence.explained(self.effects)) or evidence.changed
        worked = changed if self._wrong & ~changed else scope.everything
        self.preconditions = preconditions(scope, worked, self.effects, doubt)
        self.applies = intersection(self.preconditions.values(), scope.everything)

    @property
    def exact(self) -> bool:
        return not self._wrong & (self.applies | self.evidence.changed)

    @cached_property
    def _slips(self) -> int:
        """The slots that it gets wrong where it applies."""
        return (self.evidence.mistakes(self.effects) & self.evidence.slots(self.applies)).bit_count()

    @property
    def length(self) -> float:
        """The code length of the transitions, if all that it gets wrong was wrongly recorded."""
        return sum(effect.length for effect in self.effects) + _SLIP * self._slips

    @cached_property
    def learned(self) -> Learned:
        requires: list[Expr] = [pattern.atom() for pattern in self.preconditions]
        expected = 2 + self.doubt.slips * self.applies.bit_count() if self.doubt else 0
        if self._slips > expected:
            length, rules, unexplained = _deictic_rules(self)
            if not self.doubt or length < self.length:
                return _factored(self.scope, self.action, requires, rules, unexplained)
        outcome = Outcome(_ordered(self.effects))
        rule = Rule(
            _triggers(self.action),
            (),
            all_of(safeguards(self.scope, self.applies, (), [outcome])),
            (outcome,),
        )
        rules = [with_evidence(rule, self.applies.bit_count(), (self.applies & ~self._wrong).bit_count())]
        return Learned(replace(self.action, requires=all_of(requires)), rules if self.effects else [])


def _deictic_rules(operator: Operator) -> tuple[float, list[Rule], int]:
    """Rules for the transitions that meet the preconditions: their length, themselves, and the count of noise."""
    rows = members(operator.applies)
    following = [operator.evidence.following[row] for row in rows]
    changed = operator.evidence.changed_objects()
    scope = with_references(operator.scope.select(rows), [changed[row] for row in rows])
    evidence = Evidence(scope, following)
    tests = all_tests(scope, evidence.changed)
    plain = evidence.candidates()
    candidates = [*plain, *conditional(evidence, plain, tests), *universal(evidence)]
    outcomes = Outcomes(evidence, candidates, known=fewest_effects(evidence, plain, False))

    def grown(spelled_out: bool) -> tuple[Tree, list[Leaf], list[Mixture]]:
        mixture = outcomes.mixer(noise_lengths(evidence, spelled_out))
        tree = shortest_tree(scope.everything, tests, lambda rows: mixture(rows).length)
        active = [leaf for leaf in tree.leaves if leaf.rows & evidence.changed]
        return tree, active, [mixture(leaf.rows) for leaf in active]

    tree, active, mixtures = grown(spelled_out=False)
    if any(mixture.noise for mixture in mixtures):  # A rare case is no noise in an action without chance.
        thorough = grown(spelled_out=True)
        if all(len(mixture.results) == 1 and not mixture.noise for mixture in thorough[2]):
            tree, active, mixtures = thorough
    leaves = trimmed(scope, active, [mixture.needs for mixture in mixtures], tests)
    rules = [_rule(scope, operator.action, leaf, mixture) for leaf, mixture in zip(leaves, mixtures)]
    return tree.length, rules, sum(mixture.noise.bit_count() for mixture in mixtures)


def _rule(scope: Scope, action: ActionType, leaf: Leaf, mixture: Mixture) -> Rule:
    *chances, noise = mixture.probabilities(leaf.rows)
    outcomes = [Outcome(_ordered(result.effects), p) for result, p in zip(mixture.results, chances) if p]
    outcomes.sort(key=lambda outcome: (not outcome.effects, -outcome.probability))
    outcomes += [Outcome((), noise, noise=True)] if noise else []
    references, parts = context(scope, leaf, mixture.needs)
    parts += safeguards(scope, leaf.rows, references, outcomes)
    variables = tuple(term.variable for term in references)
    rule = Rule(_triggers(action), variables, all_of(dict.fromkeys(parts)), tuple(outcomes))
    return with_evidence(rule, leaf.rows.bit_count(), (leaf.rows & ~mixture.noise).bit_count())


def _factored(scope: Scope, action: ActionType, requires: list[Expr], rules: list[Rule], noise: int) -> Learned:
    """What every rule asks of the arguments alone moves into `requires`."""
    own = {parameter.name for parameter in action.parameters}
    shared = [
        part
        for part in (conjuncts(rules[0].context) if rules else ())
        if free_variables(part) <= own and all(part in conjuncts(rule.context) for rule in rules)
    ]
    rules = [replace(r, context=all_of(p for p in conjuncts(r.context) if p not in shared)) for r in rules]
    condition = readable(all_of([*requires, *shared]), scope.vocabulary, action.parameters)
    named = [readable(rule, scope.vocabulary, action.parameters) for rule in rules]
    return Learned(replace(action, requires=condition), named, noise)


def _triggers(action: ActionType) -> tuple[Trigger]:
    return (Trigger(action.name, tuple(parameter.name for parameter in action.parameters)),)


def _ordered(effects: Sequence[Candidate]) -> tuple[Effect, ...]:
    """Added facts, removed facts, and then the rest."""

    def place(effect: Effect) -> tuple[int, str]:
        return (not effect.holds if isinstance(effect, SetFact) else 2), repr(effect)

    return tuple(sorted((candidate.effect for candidate in effects), key=place))
