"""A model in plain English."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rulekit.analysis.inflection import PREPOSITIONS, article, is_verb, listed, predicate
from rulekit.analysis.statements import Readable, plain_statement
from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic.checking import type_of
from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.nodes import walk
from rulekit.logic.operators import OPERATORS, OPPOSITE, Precedence, operator_of
from rulekit.logic.partial import is_total
from rulekit.logic.printer import show, show_type
from rulekit.logic.rules import Definition, Ending, Outcome, Rule, Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import Statement
from rulekit.logic.types import BOOL


@dataclass(frozen=True, repr=False)
class Paraphrase(Readable):
    """A model's definitions, its actions that have a `requires` or a `with`, its rules and endings, in English."""

    statements: tuple[tuple[Statement, str], ...]

    def __str__(self) -> str:
        return "\n\n".join(english for _, english in self.statements)

    def plain(self) -> dict[str, Any]:
        return {"statements": [plain_statement(own) | {"english": english} for own, english in self.statements]}


def paraphrased(model: Theory) -> Paraphrase:
    guarded = (action for action in model.schema.actions if action.requires != f.TRUE or action.constants)
    statements: list[Statement] = [*model.definitions, *guarded, *model.rules, *model.endings]
    return Paraphrase(tuple((own, "\n".join(_Speaker(own, model).lines())) for own in statements))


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
        new = [variable for node in walk(statement) if isinstance(node, r.Create) for variable in node.variables]
        kinds = Counter(variable.classes for variable in new)
        self.nouns |= {v.name: f"the new {v.classes[0]}" for v in new if kinds[v.classes] == names[v.name] == 1}

    def lines(self) -> Iterator[str]:
        match self.statement:
            case Definition(name, parameters, body):
                call = f.Call(name, tuple(f.Var(parameter.name) for parameter in parameters))
                if isinstance(body, f.Term | f.Call) and type_of(body, self.model, parameters) != BOOL:
                    yield f"{self.term(call)} is {self.term(body)}."
                else:
                    yield self.condition(call)
                    yield from self._clauses("when", body, ".")
            case ActionType(name, parameters, requires, constants):
                call_words = " ".join([name, *(parameter.name for parameter in parameters)])
                if constants:
                    yield f"For the action {call_words}, {listed(f'{c.name} is {show(c.value)}' for c in constants)}."
                if requires != f.TRUE:
                    yield "  It applies" if constants else f"The action {call_words} applies"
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
            case f.Add() | f.Sub() | f.Neg() | f.Operation():
                return self._operation(expr)
            case f.Count(variables, body):
                return f"the number of choices of {self._some(variables, body)}"
            case f.Sum(variables, term, body):
                return f"the sum of {self.term(term)} over {self._some(variables, body, 'each')}"
            case f.Extreme(op, variables, term, body):
                superlative = "least" if op == "min" else "greatest"
                return f"the {superlative} value of {self._operand(term)} over {self._some(variables, body, 'each')}"
            case f.First((cell,), start, step, body):
                line = f"from {self._operand(start)} in steps of {self._operand(step)}"
                return f"the first {cell.name}, going {line}, at which {self._part(body)}"
            case f.Call(name, arguments) | f.Apply(name, arguments):
                return f"the {name} of {listed(map(self.term, arguments))}" if arguments else name
            case f.Const() | f.Named():
                return show(expr)
        return f"whether {self.condition(expr)}"

    def condition(self, expr: f.Expr, holds: bool = True) -> str:
        be = "is" if holds else "is not"
        match expr:
            case f.Not(body):
                return self.condition(body, not holds)
            case f.Compare(op, term, f.Const(None)) | f.Compare(op, f.Const(None), term):
                owner, name = (term.owner, term.name) if isinstance(term, f.Attr) else (term, "value")
                return f"{self.term(owner)} has {article(name) if holds == (op == '!=') else 'no'} {name}"
            case f.Compare(op, left, right) if holds or (op in ("=", "!=") and is_total(expr)):
                return OPERATORS[op if holds else OPPOSITE[op], 2].english.format(self.term(left), self.term(right))
            case f.In(term, options) if options:
                return f"{self.term(term)} {be} {listed(map(self.term, options), 'or')}"
            case f.And(parts) | f.Or(parts) if holds:
                return (" and " if isinstance(expr, f.And) else " or ").join(map(self._part, parts))
            case f.Exists(variables, body):
                return f"there is {self._some(variables, body, 'a' if holds else 'no')}"
            case f.Forall(variables, body) if holds:
                return f"for {self._introduce(variables, 'every')}, {self._part(body)}"
            case f.Attr(owner, name):
                return f"{self.term(owner)} {predicate(name, holds)}"
            case f.Atom(name, arguments) | f.Call(name, arguments) | f.Apply(name, arguments):
                return self._predicate(name, arguments, holds)
            case f.Const() | f.Var() | f.In():
                return f"{show(expr)} {'holds' if holds else 'does not hold'}"
        return f"it is not so that {self._part(expr)}"

    def effect(self, effect: r.Effect) -> str:
        match effect:
            case r.Assign():
                return self._assignment(effect)
            case r.SetFact(atom, holds):
                return f"afterwards {self.condition(atom, holds)}"
            case r.Delete(target):
                return f"{self.term(target)} disappears"
            case r.Create(cls, values, variables, effects):
                name = "".join(f" {variable.name}" for variable in variables if variable.name not in self.nouns)
                given = " and ".join(f"whose {each.name} is {self.term(each.value)}" for each in values)
                return ", and ".join([f"there is a new {cls}{name} {given}".rstrip(), *map(self.effect, effects)])
            case r.Reward(amount, cost):
                return f"the step {'costs' if cost else 'earns'} {self.term(amount)}"
            case r.End():
                return "the episode ends"
            case r.Choose():
                return f"{self._choice(effect)}, and for that choice, {self._outcome(Outcome(effect.effects))}"
            case r.ForEach(variables, effects):
                return f"for {self._introduce(variables, 'every')}, {self._outcome(Outcome(effects))}"
            case r.When(inner, condition) if len(getattr(inner, "effects", ())) > isinstance(inner, r.ForEach):
                return f"({self.effect(inner)}) if {self.condition(condition)}"
            case r.When(inner, condition):
                return f"{self.effect(inner)} if {self.condition(condition)}"

    def _assignment(self, effect: r.Assign) -> str:
        target, value = effect.target, effect.value
        match effect.op, target, value:
            case ":=", f.Attr(owner, name), f.Const(bool() as holds) if predicate(name, True) == f"is {name}":
                return f"{self.term(owner)} {'becomes' if holds else 'stops being'} {name}"
            case ":=", _, f.Const(bool() as holds):
                return f"afterwards {self.condition(target, holds)}"
            case ":=", _, f.Not(old) if old == target:
                return f"{self.term(target)} flips"
            case ":=", _, f.Const(None):
                return f"{self.term(target)} is cleared"
            case "+=", _, f.Const(int() | Fraction() as step):
                return f"{self.term(target)} goes {'down' if step < 0 else 'up'} by {abs(step)}"
        verb = {":=": "becomes", "+=": "changes by", "-=": "goes down by"}[effect.op]
        return f"{self.term(target)} {verb} {self.term(value)}"

    def _choice(self, choose: r.Choose) -> str:
        if not any(variable.among for variable in choose.variables):
            return f"chance picks {self._some(choose.variables, choose.condition)}"
        picks = [self._values(v) if v.among else self._introduce([v], "a") for v in choose.variables]
        limit = "" if choose.condition == f.TRUE else f" such that {self._part(choose.condition)}"
        return f"chance picks {listed(picks)}{limit}"

    def _operation(self, expr: f.Arithmetic) -> str:
        """Brackets are left out only where the order of `plus`, `minus` and `times` is that of arithmetic."""
        operator, words = operator_of(expr), []
        for n, operand in enumerate(expr.operands):
            infix = isinstance(operand, f.Add | f.Sub) or (isinstance(operand, f.Operation) and operand.op in "*/")
            binds = infix and operator_of(operand).precedence + (n == 0) > operator.precedence  # type: ignore[arg-type]
            words.append(
                self.term(operand) if binds and operator.precedence < Precedence.SIGN else self._operand(operand)
            )
        return operator.english.format(*words)

    def _rule(self, rule: Rule) -> Iterator[str]:
        actions = [" ".join([trigger.action, *trigger.arguments]) for trigger in rule.triggers]
        each = f", for {self._introduce(rule.variables, 'each')}" if rule.variables else ""
        stage = f", at stage {rule.stage}, which reads what the earlier stages left" * (rule.stage > 1)
        yield f"On {listed(actions, 'or') if actions else 'any action'}{stage}{each}:"
        if rule.context != f.TRUE:
            yield from self._clauses("if", rule.context, ",")
        if len(rule.possible) == 1:
            yield f"  {self._outcome(rule.possible[0])}."
            return
        yield "  one of these happens:"
        if rule.fixed_chances:
            odds = [f"{100 * float(chance):.3g}% of the time" for chance, _ in rule.chances]
        else:
            odds = [
                "otherwise" if each.spelling == "else" else f"with a probability of {self.term(each.chance)}"
                for each in rule.possible
            ]
        yield from (f"    {chance}, {self._outcome(outcome)}." for chance, outcome in zip(odds, rule.possible))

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
        compound = isinstance(expr, f.Add | f.Sub | f.Operation | f.Count | f.Sum | f.Extreme | f.First)
        return f"({self.term(expr)})" if compound else self.term(expr)

    def _introduce(self, variables: Sequence[f.Variable], word: str) -> str:
        phrases = []
        for variable in variables:
            noun = show_type(variable.type).replace(" | ", " or ") + (
                "" if variable.name in self.nouns else f" {variable.name}"
            )
            noun = f"value {self._values(variable)}" if variable.among else noun
            phrases.append(f"{article(noun) if word == 'a' else word} {noun}")
            word = "a" if word == "no" else word
        return listed(phrases)

    def _values(self, variable: f.Variable) -> str:
        assert variable.among
        if isinstance(variable.among, f.Options):
            return f"{variable.name} among {listed(map(self.term, variable.among.items))}"
        return f"{variable.name} from {self._operand(variable.among.low)} to {self._operand(variable.among.high)}"

    def _some(self, variables: Sequence[f.Variable], body: f.Expr, word: str = "a") -> str:
        """`a door whose color is 1 and that is open`, or with `such that` if the body is about other things."""
        head, noun = self._introduce(variables, word), self.term(f.Var(variables[0].name))
        if body == f.TRUE:
            return head
        parts = f.conjuncts(body)
        clauses = [self._part(part) if isinstance(part, f.Or) else self.condition(part) for part in parts]
        alone = len(variables) == 1 and not variables[0].among
        if not (alone and all(clause.startswith((f"{noun}'s ", f"{noun} ")) for clause in clauses)):
            return f"{head} such that {' and '.join(clauses)}"
        tails = [clause.removeprefix(noun) for clause in clauses]
        return f"{head} " + " and ".join(f"that{t}" if t[0] == " " else f"whose{t[2:]}" for t in tails)

    def _predicate(self, name: str, arguments: Sequence[f.Expr], holds: bool) -> str:
        """A name is read as an adjective, a preposition or a verb where it looks like one."""
        be, words = "is" if holds else "is not", [*map(self.term, arguments)]
        parameters = definition.parameters if (definition := self.model.definition_named.get(name)) else ()
        noun, _, place = name.rpartition("_")
        about_class = name.partition("_")[0] in self.model.schema.class_named and "_" in name
        if len(words) == 1 and not (parameters and not parameters[0].classes) and not about_class:
            return f"{words[0]} {predicate(name, holds)}"
        if len(words) == 2 and name in PREPOSITIONS:
            return f"{words[0]} {be} {name} {words[1]}"
        if [bool(parameter.classes) for parameter in parameters[:2]] == [True, False]:
            given = listed(w if w == p.name else f"{p.name} {w}" for p, w in zip(parameters[1:], words[1:]))
            if noun in self.model.schema.class_named and place == "at":
                return f"there is {article(noun) if holds else 'no'} {noun} at {given} from {words[0]}"
            if not about_class and place not in PREPOSITIONS:
                return f"{words[0]} {predicate(name, holds)} for {given}"
        if len(words) == 2 and is_verb(name):
            return f"{words[0]} {predicate(name, holds)} {words[1]}"
        return f'"{name}" {"holds" if holds else "does not hold"}' + (f" for {listed(words)}" if words else "")
