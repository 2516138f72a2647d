"""The declarations and the rules that keep up the hidden attributes that other rules ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulekit.learners.induction.frames.cells import INSIDE, remembered
from rulekit.learners.induction.frames.memory import Cooldown, Memory, Register, Timer
from rulekit.learners.induction.frames.stage import Reading
from rulekit.logic.formulas import TRUE, Call, Compare, Const, Expr, all_of
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Assign, Create, Effect, ForEach, Outcome, Rule, Trigger, When
from rulekit.logic.schema import Attribute, Schema
from rulekit.logic.types import BOOL, INT

_ZERO, _ONE = Const(0), Const(1)


class Upkeep:
    def __init__(self, memory: Memory, rules: Sequence[tuple[Reading, Rule]]) -> None:
        nodes = {node for _, rule in rules for node in walk(rule)} if memory.attributes else set()
        self._used = [attribute for attribute in memory.attributes if remembered(attribute.name) in nodes]
        self._stage = max((rule.stage + bool(self._resets(reading)) for reading, rule in rules), default=1)
        """Counting comes after every reset, and not before any use."""

    def declared(self, schema: Schema, grid: str) -> Schema:
        own = tuple(Attribute(a.name, INT, hidden=True, default=a.first) for a in self._used)
        classes = (replace(cls, attributes=cls.attributes + own) if cls.name == grid else cls for cls in schema.classes)
        return replace(schema, classes=tuple(classes))

    def _resets(self, reading: Reading) -> tuple[Effect, ...]:
        own = (a for a in self._used if isinstance(a, Register) and a.is_set_by(reading.verb, reading.kinds))
        return tuple(Assign(":=", remembered(register.name), register.value) for register in own)

    def resetting(self, rule: Rule, reading: Reading) -> Rule:
        """The rule, which now also sets the registers of what it does."""
        if not (resets := self._resets(reading)):
            return rule
        match effects := rule.outcomes[0].effects:
            case (ForEach(variables, (When(Create() as creation, condition) as effect,)),):
                made = all_of([condition, _on_the_grid(creation)])
                effects = (ForEach(variables, (effect, *(When(reset, made) for reset in resets))),)
            case (Create() as creation,):
                effects += tuple(When(reset, _on_the_grid(creation)) for reset in resets)
            case _:
                effects += resets
        return replace(rule, outcomes=(Outcome(effects),))

    def rules(self, actions: Sequence[str]) -> Iterator[Rule]:
        counting: list[Effect] = [Assign("+=", remembered(a.name), _ONE) for a in self._used if isinstance(a, Timer)]
        for cooldown in (attribute for attribute in self._used if isinstance(attribute, Cooldown)):
            wait = remembered(cooldown.name)
            counting.append(When(Assign("-=", wait, _ONE), Compare(">", wait, _ZERO)))
            triggers = tuple(Trigger(action) for action in actions if action in cooldown.actions)
            restart = Outcome((Assign(":=", wait, Const(cooldown.length)),))
            yield Rule(triggers, (), Compare("=", wait, _ZERO), (restart,), self._stage)
        if counting:
            yield Rule(tuple(map(Trigger, actions)), (), TRUE, (Outcome(tuple(counting)),), self._stage)


def _on_the_grid(creation: Create) -> Expr:
    return Call(INSIDE, (creation.values[0].value,), type=BOOL)
