"""Which statements are behind a difference."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, product

from rulekit.analysis.comparing.search import Case
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.divergence import Side, divergences
from rulekit.analysis.solving.encoding import Encoding
from rulekit.analysis.solving.solver import Solver
from rulekit.analysis.solving.step import Step
from rulekit.analysis.solving.universe import TooLargeError, Universe
from rulekit.logic.dependencies import used_definitions
from rulekit.logic.formulas import TRUE
from rulekit.logic.normalize import for_action
from rulekit.logic.rules import Rule
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import expand
from rulekit.logic.topics import Statement
from rulekit.runtime.model import Model

_EFFORT = 200_000
_MOST_PAIRS = 150


class Attribution:
    def __init__(self, left: Model, right: Model, schema: Schema) -> None:
        universe = Universe(schema, [left, right])
        self.models = left, right
        self._solver = Solver(universe, _EFFORT)
        self._encodings = [Encoding(model, universe) for model in self.models]

    def behind(self, case: Case) -> tuple[list[Statement], list[Statement]]:
        """Each model's statements on the matter that the other has no equivalent of, after the definitions that they
        use and the other lacks."""
        left, right = self.models
        own: list[list[Statement]] = [[*left.endings], [*right.endings]]
        if case.action:
            own = [[*model.rules_about.get(case.action.name, ())] for model in self.models]
            with suppress(TooLargeError):
                own = self._about(case.action.name)
        return _with_definitions(own[0], left, right), _with_definitions(own[1], right, left)

    def _about(self, action: str) -> list[list[Statement]]:
        steps = [Step(encoding, action) for encoding in self._encodings]
        declared = [model.schema.action_named.get(action) for model in self.models]
        requires: list[list[Statement]] = [[], []]
        if all(declared) and not self._solver.impossible(smt.differ(*(step.allowed for step in steps))):
            requires = [[own] if own and own.requires != TRUE else [] for own in declared]
            steps = [step.unguarded() for step in steps]
        if all(declared) and len({own.constants for own in declared if own}) > 1:
            requires = [[own] if own and (own.constants or shown) else [] for own, shown in zip(declared, requires)]
        rules = [
            {expand(for_action(r, own), model): r for r in model.rules_about[action]} if own else {}
            for model, own in zip(self.models, declared)
        ]
        first, second = ([r for key, r in own.items() if key not in other] for own, other in (rules, rules[::-1]))
        equivalents = [pair for pair in islice(product(first, second), _MOST_PAIRS) if self._equivalent(steps, pair)]
        return [
            [*requires[n], *(rule for rule in own if all(rule is not pair[n] for pair in equivalents))]
            for n, own in enumerate((first, second))
        ]

    def _equivalent(self, steps: Sequence[Step], pair: tuple[Rule, Rule]) -> bool:
        sides = (Side(step.for_stage(rule.stage), [rule]) for step, rule in zip(steps, pair))
        return pair[0].stage == pair[1].stage and all(map(self._solver.impossible, divergences(*sides)))


def _with_definitions(statements: list[Statement], model: Model, other: Model) -> list[Statement]:
    return [*(d for d in used_definitions(statements, model) if d not in other.definitions), *statements]
