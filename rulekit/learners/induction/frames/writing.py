"""From the lists of each stage to rules about objects, with a definition for what several of them ask."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rulekit.learners.induction.frames.cells import CELL, FIRED, GRID, HERE, INSIDE, SIZE, STEP, WAY, holds, position
from rulekit.learners.induction.frames.kinds import noun
from rulekit.learners.induction.frames.payoffs import Payoff
from rulekit.learners.induction.frames.stage import FrameRule, Stage
from rulekit.learners.induction.frames.upkeep import Upkeep
from rulekit.learners.induction.scopes import ACTION, among
from rulekit.logic import formulas as f
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import calls
from rulekit.logic.formulas import FALSE, NONE, TRUE, Const, Expr, Var, Variable, all_of, any_of, conjuncts, disjuncts
from rulekit.logic.nodes import map_children, rewrite, walk
from rulekit.logic.prettify import tidy
from rulekit.logic.printer import KEYWORDS
from rulekit.logic.rules import (
    Assign,
    Create,
    Definition,
    Delete,
    Effect,
    End,
    Ending,
    ForEach,
    Outcome,
    Reward,
    Rule,
    Trigger,
    When,
)
from rulekit.logic.schema import Given
from rulekit.logic.simplify import negate, simplify
from rulekit.logic.substitution import free_variables, fresh, substitute
from rulekit.logic.types import BOOL, INT
from rulekit.runtime.frames import declared_grid
from rulekit.runtime.model import Model

SUBJECT = "the subject"
_CHANGES = {"move": "moves", "become": "changes", "delete": "goes", "create": "comes"}
_LONG_UNION = 6
"""The names of kinds, over all uses of a union, that earn it a definition."""


class Writer:
    def __init__(self, vocabulary: Model, stages: Sequence[Stage]) -> None:
        self._vocabulary, self._stages, self._steps = vocabulary, stages, stages[0].moves.steps
        self._marks = {name: rule for stage in stages for name, rule in stage.rules.items()}
        self._grid = Variable.of(GRID.name, declared_grid(vocabulary.schema) or "")
        self._size = [f.Index(SIZE, axis) for axis in (0, 1)]
        self._definitions: dict[Expr, Definition] = {}
        self._asked: set[str] = set()
        """The marks that some rule asks for."""

    def model(self, payoffs: Sequence[Payoff], final: Sequence[Expr]) -> Model:
        lists = [(stage, name, rule) for stage in self._stages for name, rule in stage.rules.items()]
        lists += [(stage, "", rule) for stage, rule in payoffs]
        drafts = [(name, own, draft) for stage, name, own in lists for draft in self._drafts(own, stage)]
        self._asked = {name for *_, draft in drafts for name in calls(draft)}
        upkeep = Upkeep(self._stages[0].moves.memory, [(own.reading, draft) for _, own, draft in drafts])
        drafts = [(name, own, upkeep.resetting(self._named(draft, name), own.reading)) for name, own, draft in drafts]
        rules = [rule for _, own, draft in drafts for rule in self._by_action(draft, own)]
        rules += upkeep.rules([*self._vocabulary.schema.action_named])
        last = max((rule.stage for rule in rules), default=1)
        rules = [replace(rule, stage=last) if rule.stochastic else rule for rule in rules]  # No other stage may draw.
        rules = sorted(map(self._with_grid, rules), key=lambda rule: rule.stage)
        endings = [Ending(self._closed(self._under("", condition))) for condition in final if condition != FALSE]
        definitions, schema = (
            self._vocabulary.definitions,
            upkeep.declared(self._vocabulary.schema, *self._grid.classes),
        )
        model = replace(self._vocabulary, schema=schema, rules=tuple(rules), endings=tuple(endings))
        model = self._with_unions(replace(model, definitions=(*definitions, *self._definitions.values())))
        step = fresh("step", model.schema.object_named)
        stepping = {trigger.action for rule in rules if STEP.name in free_variables(rule) for trigger in rule.triggers}
        actions = tuple(
            replace(action, constants=(Given(step, Const(self._steps.get(action.name, (0, 0)))),))
            if action.name in stepping
            else action
            for action in model.schema.actions
        )
        rules = [substitute(rule, {STEP.name: Var(step)}) for rule in model.rules]
        return checked(replace(model, schema=replace(model.schema, actions=actions), rules=tuple(rules)))

    def _with_grid(self, rule: Rule) -> Rule:
        return replace(rule, variables=(*rule.variables, self._grid)) if GRID.name in free_variables(rule) else rule

    def _closed(self, condition: Expr) -> Expr:
        return f.Exists((self._grid,), condition) if GRID.name in free_variables(condition) else condition

    # Drafts are rules without triggers, which still mention the action and marks.

    def _drafts(self, rule: FrameRule, stage: Stage) -> Iterator[Rule]:
        verb, kinds, heading = rule.reading
        for value, context in _by_value(rule).items():
            variables: tuple[Variable, ...] = (Variable.of(SUBJECT, *sorted(kinds)),)
            effects: list[Effect] = [Delete(Var(SUBJECT))]
            match verb, value:
                case "create", _:
                    yield from (replace(draft, stage=stage.number) for draft in self._creations(min(kinds), context))
                    continue
                case "end" | "reward", _:
                    variables, effects = (
                        variables if kinds else (),
                        [Reward(value) if value and verb != "end" else End()],
                    )
                case "reverse", _ if isinstance(heading, f.Attr):
                    effects = [Assign(":=", heading, f.Neg(heading))]
                case "move", f.Add(start, way) if start == HERE:
                    effects = [Assign("+=", position(SUBJECT), way)]
                case "move", f.Sub(start, way) if start == HERE:
                    effects = [Assign("-=", position(SUBJECT), way)]
                case "move", cell if cell:
                    context, effects = all_of([context, _found(cell)]), [Assign(":=", position(SUBJECT), cell)]
                case "become", Const(str(kind)):
                    effects += self._replacements(kind, rule, stage)
            chance = Fraction(value.value) if verb == "end" and isinstance(value, Const) else Fraction(1)  # type: ignore[arg-type]
            outcomes = (Outcome(tuple(effects), chance), *[Outcome((), 1 - chance)] * (chance < 1))
            draft = Rule((), (), context, outcomes, stage.number)
            yield replace(substitute(draft, {HERE.name: position(SUBJECT)}), variables=variables)

    def _replacements(self, kind: str, rule: FrameRule, stage: Stage) -> Iterator[Effect]:
        """An object of the new kind, wherever the other rules of the stage take the old one."""
        others = {n: r for n, r in stage.rules.items() if r.reading.kinds & rule.reading.kinds}
        kept = negate(holds(frozenset(n for n, r in others.items() if r.reading.verb == "delete"), HERE))
        moves = []
        for name, other in others.items():
            cells = _by_value(other) if other.reading.verb == "move" else {}
            for cell, context in cells.items() if not stage.noisy or stage.fire_together(rule, other) else ():
                assert cell
                moves.append(
                    all_of([holds(frozenset([name]), HERE), context if len(cells) > 1 else TRUE, _found(cell)])
                )
                yield When(_create(kind, cell), all_of([moves[-1], kept]))
        yield When(_create(kind, HERE), all_of([*map(negate, moves), kept]))

    def _creations(self, kind: str, context: Expr) -> Iterator[Rule]:
        """Where a condition asks for an object nearby, the rule is for that object. Otherwise it is for every cell."""
        anchored: dict[tuple[frozenset[str], Expr, tuple[Variable, ...]], list[Expr]] = defaultdict(list)
        for case in disjuncts(context):
            anchored[frozenset(), HERE, ()].append(case)
            if anchor := min(self._anchors(case), key=lambda anchor: (len(anchor[2]), len(anchor[0])), default=None):
                anchored[frozenset(), HERE, ()].pop()
                anchored[anchor[:3]].append(anchor[3])
        for (kinds, cell, ways), cases in anchored.items():
            if cases and kinds:
                condition = rewrite(substitute(any_of(cases), {HERE.name: cell}), _cancelled)
                effect = ForEach(ways, (When(_create(kind, cell), condition),))
                subject = (Variable.of(SUBJECT, *sorted(kinds)),)
                yield Rule(
                    (), subject, TRUE if ways else condition, (Outcome((effect if ways else _create(kind, cell),)),)
                )
            elif cases:
                axes = [Variable(a, INT, f.Range(Const(0), f.Sub(n, Const(1)))) for a, n in zip(("x", "y"), self._size)]
                cell = f.Vector(tuple(Var(axis.name) for axis in axes))
                tests = conjuncts(rewrite(any_of(cases), self._spelled_out))
                local = [test for test in tests if HERE.name in free_variables(test)]
                effect = ForEach(
                    tuple(axes), (substitute(When(_create(kind, HERE), all_of(local)), {HERE.name: cell}),)
                )
                yield Rule((), (self._grid,), all_of(t for t in tests if t not in local), (Outcome((effect,)),))

    def _spelled_out(self, test: Any) -> Any:
        """The condition of another creation in this cell, so that what it asks of the whole frame is asked once."""
        rule = self._marks.get(test.definition) if isinstance(test, f.Call) and test.arguments[0] == HERE else None
        if not rule or rule.reading.verb != "create":
            return test
        return all_of([among(rule.actions), any_of(case.context for case in rule.cases)])

    def _anchors(self, case: Expr) -> Iterator[tuple[frozenset[str], Expr, tuple[Variable, ...], Expr]]:
        """Kinds that the case asks for, the cell as seen from one of them, the ways to try, and what is left to ask."""
        for test in (tests := conjuncts(case)):
            around = isinstance(test, f.Exists) and test.variables[0].name == WAY.name
            ways, parts = (
                (test.variables, conjuncts(test.body)) if isinstance(test, f.Exists) and around else ((), (test,))
            )
            for part in parts:
                rest = [other for other in (*tests, *parts) if other != test or other in parts]
                match part:
                    case f.Call(name, (cell, _)) if self._marks[name].reading.verb != "create":
                        kinds = self._marks[name].reading.kinds
                    case f.Exists((Variable("occupant") as occupant,), f.Compare(_, _, cell)):
                        kinds, rest = frozenset(occupant.classes), [other for other in rest if other != part]
                    case _:
                        continue
                if back := _solved(cell, position(SUBJECT)):
                    yield kinds, back, ways, all_of(dict.fromkeys(rest))

    def _named(self, draft: Rule, mark: str) -> Rule:
        """A rule whose condition has a definition uses it."""
        rule = self._marks.get(mark)
        if not (rule and mark in self._asked and rule.reading.verb != "create" and len(_by_value(rule)) == 1):
            return draft
        cell = next(iter(_by_value(rule))) if rule.reading.verb == "move" else None
        context = all_of([holds(frozenset([mark]), HERE), _found(cell or HERE)])
        return replace(draft, context=substitute(context, {HERE.name: position(SUBJECT)}))

    def _by_action(self, draft: Rule, own: FrameRule) -> Iterator[Rule]:
        """The rule as it is for each action, with one rule for the actions that agree."""
        users: dict[Rule, list[str]] = defaultdict(list)
        for action in (name for name in self._vocabulary.schema.action_named if name in own.actions):
            rule = self._under(action, draft)
            if rule.context != FALSE and any(outcome.effects for outcome in rule.outcomes):
                users[rule].append(action)
        for rule, actions in users.items():
            if len(steps := {self._steps.get(action, (0, 0)) for action in actions}) == 1:
                rule = simplify(substitute(rule, {STEP.name: Const(steps.pop())}))
            yield replace(rule, triggers=tuple(map(Trigger, actions)))

    # Definitions

    def _under(self, action: str, node: Any) -> Any:
        """The node as it is under one action, with definitions for its marks."""

        def step(node: Any) -> Any:
            if not isinstance(node, f.Call) or not node.definition.startswith((FIRED, INSIDE)):
                return node
            if node.definition == INSIDE:
                cell = [f.Index(HERE, axis) for axis in (0, 1)]
                tests = [
                    t for x, n in zip(cell, self._size) for t in (f.Compare(">=", x, Const(0)), f.Compare("<", x, n))
                ]
                return self._call("inside", f.Exists((self._grid,), all_of(tests)), node.arguments)
            rule = self._marks[node.definition]
            verb, kinds, _ = rule.reading
            there = f.Call(INSIDE, (HERE,), type=BOOL) if verb == "create" else holds(kinds, HERE)
            body = all_of([there, any_of(case.context for case in rule.cases), Const(action in rule.actions)])
            body = tidy(self._closed(self._under(action, rewrite(body, self._by_step))), self._vocabulary)
            return self._call(f"{noun(kinds) or 'thing'}_{_CHANGES[verb]}", body, node.arguments)

        return simplify(rewrite(simplify(substitute(node, {ACTION: Const(action)})), step))

    def _by_step(self, test: Any) -> Any:
        """A test of the action as one of its step, where that says the same, so that one definition does for all."""
        if not isinstance(test, f.In):
            return test
        names = {name for name in self._steps if Const(name) in test.options}
        steps = sorted({self._steps[name] for name in names})
        if len(names) < len(test.options) or any(self._steps[name] in steps for name in self._steps.keys() - names):
            return test
        for axis in (0, 1):
            if len(steps) > 1 and names == {name for name, step in self._steps.items() if step[axis]}:
                return f.Compare("!=", f.Index(STEP, axis), Const(0))
        return any_of(f.Compare("=", STEP, Const(step)) for step in steps)

    def _call(self, name: str, body: Expr, arguments: Sequence[Expr]) -> Expr:
        """A condition about `HERE` and perhaps `STEP`, by its definition."""
        if isinstance(body, Const):
            return body
        used = [variable for variable in (HERE, STEP) if variable.name in free_variables(body) | {HERE.name}]
        if body not in self._definitions:
            taken = {*KEYWORDS, *self._vocabulary.definition_named, *(d.name for d in self._definitions.values())}
            name = fresh(name if name.isidentifier() else "condition", taken)
            parameters = tuple(Variable(own, CELL) for own, _ in zip(("cell", STEP.name), used))
            self._definitions[body] = Definition(name, parameters, substitute(body, {HERE.name: Var("cell")}))
        return f.Call(self._definitions[body].name, tuple(arguments[: len(used)]), type=BOOL)

    def _with_unions(self, model: Model) -> Model:
        """With a definition for each long union of kinds that cells are asked for, and without unused ones."""
        own = {definition.name for definition in self._definitions.values()}
        while unused := {d.name for d in model.definitions} & own - {*calls(model)}:
            model = replace(model, definitions=tuple(d for d in model.definitions if d.name not in unused))
        uses, known = Counter(kinds for node in walk(model) if (kinds := _asked_for(node))), len(self._definitions)

        def visit(node: Any) -> Any:
            node = map_children(node, visit)
            if len(kinds := _asked_for(node)) < 3 or len(kinds) * uses[kinds] < _LONG_UNION:
                return node
            name = f"has_{noun(kinds)}" if noun(kinds) else "solid"
            return self._call(name, holds(kinds, HERE), [node.body.right])

        named: Model = visit(model)
        kept = len(self._vocabulary.definitions)
        unions = [*self._definitions.values()][known:]
        return replace(named, definitions=(*named.definitions[:kept], *unions, *named.definitions[kept:]))


def _by_value(rule: FrameRule) -> dict[Expr | None, Expr]:
    values = dict.fromkeys(case.value for case in rule.cases)
    return {value: any_of(case.context for case in rule.cases if case.value == value) for value in values}


def _create(kind: str, cell: Expr) -> Create:
    return Create(kind, (Given("position", cell),))


def _found(cell: Expr) -> Expr:
    """That a cell has a value. Only a line that never finds its end has none."""
    lines = (node for node in walk(cell) if isinstance(node, f.First) and not isinstance(node.body, f.Not | f.Or))
    return all_of(f.Compare("!=", line, NONE) for line in lines)


def _solved(cell: Expr, value: Expr) -> Expr | None:
    """`HERE`, given that a cell at a fixed distance from it has this value."""
    match cell:
        case f.Add(start, Const(tuple(way))):
            return _solved(start, f.Add(value, Const(tuple(-part for part in way))))
        case f.Add(start, way):
            return _solved(start, f.Sub(value, way))
        case f.Sub(start, way):
            return _solved(start, f.Add(value, way))
    return value if cell == HERE else None


def _cancelled(node: Any) -> Any:
    match node:
        case f.Add(f.Sub(cell, one), other) | f.Sub(f.Add(cell, one), other) if one == other:
            return cell
        case f.Add(f.Add(cell, Const((int(a), int(b)))), Const((int(x), int(y)))):
            return f.Add(cell, Const((a + x, b + y))) if a + x or b + y else cell
    return node


def _asked_for(node: Any) -> frozenset[str]:
    """The kinds, if the node asks whether a cell holds one of them."""
    match node:
        case f.Exists((Variable() as occupant,), f.Compare("=", f.Attr(Var(name), "position"))) if (
            name == occupant.name
        ):
            return frozenset(occupant.classes)
    return frozenset()
