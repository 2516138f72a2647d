"""A model in plain English."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rulekit.analysis.statements import Readable, plain_statement
from rulekit.logic import formulas as f
from rulekit.logic.checking import type_of
from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.nodes import walk
from rulekit.logic.printer import show, show_type
from rulekit.logic.rules import (
    Assign,
    Definition,
    Delete,
    Effect,
    Ending,
    ForEach,
    Outcome,
    Rule,
    SetFact,
    Theory,
    When,
)
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import Statement
from rulekit.logic.types import BOOL

_COMPARED = {
    "=": "is",
    "!=": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
}
_PREPOSITIONS = {"above", "at", "behind", "below", "beside", "in", "inside", "near", "on", "over", "under"}


@dataclass(frozen=True, repr=False)
class Paraphrase(Readable):
    """A model's definitions, its actions that require something, its rules and its endings, each in English."""

    statements: tuple[tuple[Statement, str], ...]

    def __str__(self) -> str:
        return "\n\n".join(english for _, english in self.statements)

    def plain(self) -> dict[str, Any]:
        return {"statements": [plain_statement(own) | {"english": english} for own, english in self.statements]}


def paraphrased(model: Theory) -> Paraphrase:
    guarded = (action for action in model.schema.actions if action.requires != f.TRUE)
    statements: list[Statement] = [*model.definitions, *guarded, *model.rules, *model.endings]
    return Paraphrase(tuple((own, "\n".join(_Speaker(own, model).lines())) for own in statements))


def listed(words: Iterable[str], last: str = "and") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


class _Speaker:
    """Within one statement, a variable is "the wall" if it is the only wall, and goes by its name if not."""

    def __init__(self, statement: Statement, model: Theory) -> None:
        self.statement = statement
        self.model = model
        named = rule_arguments(statement, model) if isinstance(statement, Rule) else ()
        named += getattr(statement, "parameters", ())
        variables = dict.fromkeys([*named, *(node for node in walk(statement) if isinstance(node, f.Variable))])
        classes = Counter(cls for variable in variables for cls in variable.classes)
        names = Counter(variable.name for variable in variables)
        self.nouns = {
            variable.name: f"the {variable.classes[0]}"
            for variable in variables
            if variable not in named
            and len(variable.classes) == 1
            and classes[variable.classes[0]] == names[variable.name] == 1
        }

    def lines(self) -> Iterator[str]:
        match self.statement:
            case Definition(name, parameters, body):
                call = f.Call(name, tuple(f.Var(parameter.name) for parameter in parameters))
                if isinstance(body, f.Term | f.Call) and type_of(body, self.model, parameters) != BOOL:
                    yield f"{self.term(call)} is {self.term(body)}."
                else:
                    yield self.condition(call)
                    yield from self._clauses("when", body, ".")
            case ActionType(name, parameters, requires):
                call_words = " ".join([name, *(parameter.name for parameter in parameters)])
                yield f"The action {call_words} applies"
                yield from self._clauses("only if", requires, ".")
            case Ending(condition):
                yield "The episode ends"
                yield from self._clauses("when", condition, ".")
            case Rule() as rule:
                yield from self._rule(rule)

    def term(self, expr: f.Expr) -> str:
        match expr:
            case f.Var(name):
                return self.nouns.get(name, name)
            case f.Attr(owner, name):
                return f"{self.term(owner)}'s {name}"
            case f.Index(vector, index):
                return f"component {index} of {self._operand(vector)}"
            case f.Vector(items):
                return f"({', '.join(map(self.term, items))})"
            case f.Add(left, right):
                return f"{self.term(left)} plus {self._operand(right)}"
            case f.Sub(left, right):
                return f"{self.term(left)} minus {self._operand(right)}"
            case f.Neg(term):
                return f"minus {self._operand(term)}"
            case f.Count(variables, body):
                return f"the number of choices of {self._some(variables, body)}"
            case f.Sum(variables, term, body):
                return f"the sum of {self.term(term)} over {self._some(variables, body, 'each')}"
            case f.Call(name, arguments):
                return f"the {name} of {listed(map(self.term, arguments))}" if arguments else name
            case f.Const() | f.Named():
                return show(expr)
        return f"whether {self.condition(expr)}"

    def condition(self, expr: f.Expr, holds: bool = True) -> str:
        be = "is" if holds else "is not"
        match expr:
            case f.Not(body):
                return self.condition(body, not holds)
            case f.Compare(op, left, right) if holds or op in ("=", "!="):
                verb = _COMPARED[op if holds else "=" if op == "!=" else "!="]
                return f"{self.term(left)} {verb} {self.term(right)}"
            case f.In(term, options) if options:
                return f"{self.term(term)} {be} {listed(map(self.term, options), 'or')}"
            case f.And(parts) | f.Or(parts) if holds:
                return (" and " if isinstance(expr, f.And) else " or ").join(map(self._part, parts))
            case f.Exists(variables, body):
                return f"there is {self._some(variables, body, 'a' if holds else 'no')}"
            case f.Forall(variables, body) if holds:
                return f"for {self._introduce(variables, 'every')}, {self._part(body)}"
            case f.Attr(owner, name):
                return f"{self.term(owner)} {be} {name}"
            case f.Atom(name, arguments) | f.Call(name, arguments):
                return self._predicate(name, arguments, holds)
            case f.Const() | f.Var() | f.In():
                return f"{show(expr)} {'holds' if holds else 'does not hold'}"
        return f"it is not so that {self._part(expr)}"

    def effect(self, effect: Effect) -> str:
        match effect:
            case Assign(":=", f.Attr(owner, name), f.Const(bool() as holds)):
                return f"{self.term(owner)} {'becomes' if holds else 'stops being'} {name}"
            case Assign(":=", f.Attr() as target, f.Not(old)) if old == target:
                return f"{self.term(target)} flips"
            case Assign("+=", target, f.Const(int(step))) if step < 0:
                return f"{self.term(target)} goes down by {-step}"
            case Assign(op, target, value):
                verb = {":=": "becomes", "+=": "goes up by", "-=": "goes down by"}[op]
                shifts = op == "+=" and not (isinstance(value, f.Const) and isinstance(value.value, int))
                return f"{self.term(target)} {'changes by' if shifts else verb} {self.term(value)}"
            case SetFact(atom, holds):
                return f"afterwards {self.condition(atom, holds)}"
            case Delete(target):
                return f"{self.term(target)} disappears"
            case ForEach(variables, effects):
                return f"for {self._introduce(variables, 'every')}, {self._outcome(Outcome(effects))}"
            case When(inner, condition):
                return f"{self.effect(inner)} if {self.condition(condition)}"

    def _rule(self, rule: Rule) -> Iterator[str]:
        actions = [" ".join([trigger.action, *trigger.arguments]) for trigger in rule.triggers]
        each = f", for {self._introduce(rule.variables, 'each')}" if rule.variables else ""
        yield f"On {listed(actions, 'or') if actions else 'any action'}{each}:"
        if rule.context != f.TRUE:
            yield from self._clauses("if", rule.context, ",")
        if len(rule.chances) == 1:
            yield f"  {self._outcome(rule.chances[0][1])}."
            return
        yield "  one of these happens:"
        for chance, outcome in rule.chances:
            yield f"    {100 * float(chance):.3g}% of the time, {self._outcome(outcome)}."

    def _outcome(self, outcome: Outcome) -> str:
        if outcome.noise:
            return "anything may happen"
        return ", and ".join(map(self.effect, outcome.effects)).replace(", and afterwards", " and") or "nothing changes"

    def _clauses(self, start: str, condition: f.Expr, end: str) -> list[str]:
        """A line for each part of the condition, so that the layout shows where a part ends."""
        if not isinstance(condition, f.And | f.Or):
            return [f"  {start} {self.condition(condition)}{end}"]
        joint = "and" if isinstance(condition, f.And) else "or"
        first, *rest = (self._part(p) if isinstance(p, f.Or) else self.condition(p) for p in condition.parts)
        return f"\n  {joint} ".join([f"  {start} {first}", *rest[:-1], rest[-1] + end]).split("\n")

    def _part(self, expr: f.Expr) -> str:
        text = self.condition(expr)
        return f"({text})" if " and " in text or " or " in text else text

    def _operand(self, expr: f.Expr) -> str:
        return f"({self.term(expr)})" if isinstance(expr, f.Add | f.Sub | f.Count | f.Sum) else self.term(expr)

    def _introduce(self, variables: Sequence[f.Variable], word: str) -> str:
        phrases = []
        for variable in variables:
            noun = show_type(variable.type).replace(" | ", " or ") + (
                "" if variable.name in self.nouns else f" {variable.name}"
            )
            phrases.append(f"{'an' if word == 'a' and noun[0] in 'aeio' else word} {noun}")
            word = "a" if word == "no" else word
        return listed(phrases)

    def _some(self, variables: Sequence[f.Variable], body: f.Expr, word: str = "a") -> str:
        """`a door whose color is 1 and that is open`, or with `such that` if the body is about other things."""
        head, noun = self._introduce(variables, word), self.term(f.Var(variables[0].name))
        if body == f.TRUE:
            return head
        parts = f.conjuncts(body)
        clauses = [self._part(part) if isinstance(part, f.Or) else self.condition(part) for part in parts]
        if len(variables) > 1 or not all(clause.startswith((f"{noun}'s ", f"{noun} ")) for clause in clauses):
            return f"{head} such that {' and '.join(clauses)}"
        tails = [clause.removeprefix(noun) for clause in clauses]
        return f"{head} " + " and ".join(f"that{t}" if t[0] == " " else f"whose{t[2:]}" for t in tails)

    def _predicate(self, name: str, arguments: Sequence[f.Expr], holds: bool) -> str:
        """A name is read as an adjective, a preposition or a verb where it looks like one."""
        be, words = "is" if holds else "is not", [*map(self.term, arguments)]
        parameters = definition.parameters if (definition := self.model.definition_named.get(name)) else ()
        if len(words) == 1 and not (parameters and not parameters[0].classes):
            return f"{words[0]} {be} {name.replace('_', ' ')}"
        if len(words) == 2 and name in _PREPOSITIONS:
            return f"{words[0]} {be} {name} {words[1]}"
        if [bool(parameter.classes) for parameter in parameters[:2]] == [True, False]:
            given = (w if w == p.name else f"{p.name} {w}" for p, w in zip(parameters[1:], words[1:]))
            return f"{words[0]} {be} {name} for {listed(given)}"
        if len(words) == 2 and holds and name.isalpha() and name.endswith("s"):
            return f"{words[0]} {name} {words[1]}"
        return f'"{name}" {"holds" if holds else "does not hold"}' + (f" for {listed(words)}" if words else "")
