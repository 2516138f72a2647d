"""PDDL conditions and terms as expressions. Values are still variables here; `values.py` removes those."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import reduce

from rulekit import limits
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.reading.signature import Predicate, Signature, check_arity, places_of, wrong_type
from rulekit.formats.pddl.reading.syntax import Form, Item, Word, error, head, typed_list
from rulekit.logic.formulas import (
    FALSE,
    NONE,
    TRUE,
    Add,
    Apply,
    Atom,
    Attr,
    Call,
    Compare,
    Comparison,
    Const,
    Expr,
    Forall,
    Index,
    Named,
    Neg,
    Not,
    Operation,
    Sub,
    Var,
    Variable,
    all_of,
    any_of,
    exists,
)
from rulekit.logic.numbers import Exact, exact
from rulekit.logic.substitution import fresh
from rulekit.logic.types import BOOL, INT, SYMBOL, Objects, Type, type_of_value

Scope = Mapping[str, Variable]
"""The variables in force, by their PDDL names."""

_UNSUPPORTED = {"preference": "preferences", "is-violated": "preferences", "unknown": "unknown facts"}
_EFFECTS = ("when", "increase", "decrease", "assign", "scale-up", "scale-down", "oneof", "probabilistic")
_COMPARISONS: dict[str, Comparison] = {"=": "=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_FLAGS = (
    *(reserved.NEVER, reserved.ENDLESS, reserved.NOISE, reserved.DELETED),
    *(reserved.OVERFLOW, reserved.REACHED, reserved.OUTSIDE),
    *(reserved.OVER, reserved.IN_DEBT, reserved.AFTER),
)
_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d{0,60})?|\.\d{1,60})(e[-+]?\d\d?)?|\d{1,30}/0*[1-9]\d{0,30}")


class Formulas:
    """Reads formulas against a signature, and notes the requirements that they need."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.needs: dict[str, Item] = {}
        """Each requirement, with its first use."""
        self._reserved = {
            *signature.class_of,
            *(slot.name for slot in signature.functions.exact.values() if not slot.places),
            *(p.name for p in signature.predicates.exact.values() if not isinstance(p, Slot) and not p.places),
        }

    def variables(self, written: Item, scope: Scope) -> tuple[tuple[Variable, ...], Scope]:
        """The variables of `(?x ?y - block)`, under names that hide nothing, and the scope that has them."""
        if not isinstance(written, Form):
            raise error("expected variables in parentheses, such as `(?x - block)`", written)
        taken = self._reserved | {variable.name for variable in scope.values()}
        added: dict[str, Variable] = {}
        for word, kind in typed_list(written, variables=True):
            if word in added:
                raise error(f"the variable `{word}` is declared twice", word)
            name = word[1:].replace("-", "_")
            while name in taken:
                name += "_"
            taken.add(name)
            added[word] = Variable(name, self.signature.type(kind), span=word.span)
        hidden = {f"hidden {old.name}": old for word, old in scope.items() if word in added}
        return tuple(added.values()), {**scope, **hidden, **added}

    def condition(self, form: Item, scope: Scope) -> Expr:
        match form:
            case Word():
                return self.atom(self.signature.bare_atom(form, "a condition"), scope)
            case []:
                return TRUE
            case ["and", *parts]:
                return all_of(self.condition(part, scope) for part in parts)
            case ["or", *parts]:
                self.needs.setdefault(":disjunctive-preconditions", form)
                return any_of(self.condition(part, scope) for part in parts)
            case ["imply", premise, conclusion]:
                self.needs.setdefault(":disjunctive-preconditions", form)
                return any_of([Not(self.condition(premise, scope)), self.condition(conclusion, scope)])
            case ["not", body]:
                if head(body) != "=":
                    self.needs.setdefault(":negative-preconditions", form)
                return Not(self.condition(body, scope), span=form.span)
            case ["exists", written, body]:
                self.needs.setdefault(":existential-preconditions", form)
                variables, inner = self.variables(written, scope)
                meaning = self.condition(body, inner)
                return exists(variables, meaning, form.span)
            case ["forall", written, body]:
                self.needs.setdefault(":universal-preconditions", form)
                variables, inner = self.variables(written, scope)
                meaning = self.condition(body, inner)
                return Forall(variables, meaning, span=form.span) if variables else meaning
            case ["=", Word() as left, Word() as right] if not (self._is_numeric(left) and self._is_numeric(right)):
                self.needs.setdefault(":equality", form)
                first, kind = self.term(left, scope)
                second, other = self.term(right, scope)
                if type(kind) is not type(other):
                    raise wrong_type(right, other, form, kind)
                return Compare("=", first, second, span=form.span)
            case [Word() as op, left, right] if op in _COMPARISONS:
                sides = self.number(left, scope), self.number(right, scope)
                return Compare(_COMPARISONS[op], *sides, span=form.span)
        return self._reserved_atom(form, scope) or self.atom(form, scope)

    def atom(self, form: Form, scope: Scope) -> Expr:
        """A fact, the use of a definition, or the test of an attribute."""
        word = form[0]
        if not isinstance(word, Word):
            raise error("expected a predicate or `and` here", word)
        if self.signature.predicates.get(word) is None:
            refuse_keyword(word, form)
        predicate = self.signature.predicates[word]
        arguments = self.arguments(form, places_of(predicate), scope)
        if isinstance(predicate, Predicate) and predicate.derived:
            return self._call(predicate, arguments, scope, form)
        if isinstance(predicate, Predicate):
            return Atom(predicate.name, arguments, span=form.span)
        held = predicate.of(arguments[: len(predicate.places)], form.span)
        return held if predicate.type == BOOL else Compare("=", held, arguments[-1], span=form.span)

    def _call(self, predicate: Predicate, arguments: tuple[Expr, ...], scope: Scope, form: Form) -> Expr:
        """A derived predicate is false of an object that is not of its type."""
        kinds = {Var(variable.name): variable.type for variable in scope.values()}
        taken = self._reserved | {variable.name for variable in scope.values()}
        narrowed: dict[Expr, Variable] = {}
        for argument, place in zip(arguments, predicate.places):
            kind = kinds.get(argument) if isinstance(argument, Var) else None
            if isinstance(kind, Objects) and isinstance(place, Objects) and not self.signature.within(kind, place):
                taken.add(name := fresh("x", taken))
                narrowed[argument] = Variable(name, place)
        given = tuple(Var(narrowed[term].name) if term in narrowed else term for term in arguments)
        same = [Compare("=", Var(variable.name), term) for term, variable in narrowed.items()]
        call = Call(predicate.name, given, span=form.span)
        return exists(narrowed.values(), all_of([*same, call]))

    def _reserved_atom(self, form: Form, scope: Scope) -> Expr | None:
        word, span = head(form), form.span
        if not word.startswith(reserved.PREFIX) or self.signature.predicates.get(word):
            return None
        if step := reserved.PLUS.fullmatch(word):
            a, b = self.arguments(form, (INT, INT), scope)
            return Compare("=", b, Add(a, Const(int(step[1]))), span=span)
        if word == reserved.SUM:
            a, b, c = self.arguments(form, (INT, INT, INT), scope)
            return Compare("=", c, Add(a, b), span=span)
        if op := next((op for op, table in reserved.TABLES.items() if table == word), None):
            a, b, c = self.arguments(form, (INT, INT, INT), scope)
            return Compare("=", c, Operation(op, (a, b), span=span), span=span)
        if word in self.signature.flags:
            return Compare("=", self.unset(form, scope), NONE, span=span)
        if word.startswith(reserved.SPARE) and len(form) > 1:
            return Atom(
                word, tuple(self.term(part, scope)[0] for part in form[1:] if isinstance(part, Word)), span=span
            )
        if word == reserved.DELETED and isinstance(thing := self.signature.objects.get(str(form[-1])), Named):
            return Compare("=", replace(thing, optional=True), NONE, span=span)
        if word == reserved.LESS:
            a, b = self.arguments(form, (INT, INT), scope)
            return Compare("<", a, b, span=span)
        # A model's state has no deleted objects and no overflow, and these flags are never set in it.
        return FALSE if word in _FLAGS else None

    def unset(self, form: Form, scope: Scope) -> Attr | Apply:
        """The attribute or function that `(rk-none-job-due ?j)` is about."""
        slot = self.signature.flags[head(form)]
        whole = replace(slot, index=None).of(self.arguments(form, slot.places, scope), form.span)
        assert not isinstance(whole, Index)
        return replace(whole, optional=True)

    def arguments(self, form: Form, places: tuple[Type, ...], scope: Scope) -> tuple[Expr, ...]:
        check_arity(form, len(places))
        arguments = []
        for word, wanted in zip(form[1:], places):
            if not isinstance(word, Word):
                raise error(f"an argument of `{form[0]}` must be a variable or an object", word)
            if wanted == SYMBOL and self.signature.any_symbols and word.is_name:
                self.signature.objects.add(word, Const(str(word)))
            if isinstance(wanted, Objects) and word.is_name:
                self.signature.object(word)  # An undeclared `n2` is no number here.
            term, kind = self.term(word, scope)
            if not self.signature.overlap(kind, wanted):
                raise wrong_type(word, kind, form, wanted)
            arguments.append(term)
        return tuple(arguments)

    def term(self, word: Word, scope: Scope) -> tuple[Expr, Type]:
        if word.startswith("?"):
            if word not in scope:
                raise error(f"the variable `{word}` is not declared here", word)
            return Var(scope[word].name, span=word.span), scope[word].type
        if self.signature.objects.get(word) is None and (value := reserved.value_of(word)) is not None:
            return Const(value, span=word.span), INT
        known = self.signature.objects[word]
        if isinstance(known, Named):
            return Named(known.name, span=word.span), Objects((self.signature.class_of[known.name],))
        return known, type_of_value(known.value)

    def _is_numeric(self, word: Word) -> bool:
        names_function = self.signature.functions.get(word) or word in self.signature.tallies
        return is_number(word) or bool(names_function and word.is_name and not self.signature.objects.get(word))

    def number(self, item: Item, scope: Scope) -> Expr:
        self.needs.setdefault(":numeric-fluents", item)
        match item:
            case Word() if is_number(item):
                return Const(constant(item), span=item.span)
            case Word() if self._is_numeric(item):
                return self.fluent(Form.at([item], item.span), item, scope)
            case ["-", term]:
                return Neg(self.number(term, scope))
            case ["-", first, *others]:
                return Sub(self.number(first, scope), _joined(Add, [self.number(term, scope) for term in others]))
            case ["+", *terms] if terms:
                return _joined(Add, [self.number(term, scope) for term in terms])
            case ["*", *terms] if terms:
                factors = [self.number(term, scope) for term in terms]
                return _joined(lambda a, b: Operation("*", (a, b), span=item.span), factors)
            case ["/", left, right]:
                return Operation("/", (self.number(left, scope), self.number(right, scope)), span=item.span)
            case [Word() as word] if is_number(word):
                return self.number(word, scope)
            case [reserved.VALUE, *_]:
                return self.arguments(item, (INT,), scope)[0]
            case [Word() as name, *_] if name not in ("+", "-", "*", "/"):
                return self.fluent(item, name, scope)
        raise error("expected a number or a function such as `(fuel ?t)`", item)

    def fluent(self, form: Form, name: Word, scope: Scope) -> Expr:
        if name in self.signature.tallies:
            check_arity(form, 0)
            return Apply(str(name), span=form.span)
        if self.signature.functions.get(name) is None:
            refuse_keyword(name, form)
        slot = self.signature.functions[name]
        return slot.of(self.arguments(form, slot.places, scope), form.span)


def refuse_keyword(word: Word, form: Form) -> None:
    """Explain a form whose head is part of PDDL, rather than call it an undeclared predicate."""
    if word in _UNSUPPORTED:
        raise error(f"{_UNSUPPORTED[word]} are not supported", form)
    if word in ("not", "imply", "exists", "forall", *_EFFECTS, *_COMPARISONS):
        raise error(f"this `{word}` is out of place, or has the wrong number of parts", form)


def is_number(item: Item) -> bool:
    return isinstance(item, Word) and bool(_NUMBER.fullmatch(item))


def constant(item: Item) -> Exact:
    match item:
        case ["-", negated] | [negated] if is_number(negated):
            return constant(negated) if len(item) == 1 else -constant(negated)
        case ["/", above, below] if divisor := constant(below):
            return exact(Fraction(constant(above)) / divisor)
        case Word() if is_number(item):
            if abs(value := exact(str(item))) > limits.INTEGER:
                raise error(f"{item} is past the limit of {limits.INTEGER:,} on numbers", item)
            return value
    raise error("expected a number", item)


def _joined(join: Callable[[Expr, Expr], Expr], terms: list[Expr]) -> Expr:
    """A sum or a product, as a balanced tree so that a long one is not deep."""
    if len(terms) <= 4:
        return reduce(join, terms)
    return join(_joined(join, terms[: len(terms) // 2]), _joined(join, terms[len(terms) // 2 :]))
