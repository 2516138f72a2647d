"""A model as rules.dat and symbols.dat: as libPRADA reads them where it can, and in a labelled dialect if not."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

from rulekit.errors import errors_at, warn
from rulekit.formats.nid.cases import exclusive_cases
from rulekit.formats.nid.clamping import Bounds, unclamped
from rulekit.formats.nid.coverage import with_nid_meaning, without_distinctness
from rulekit.formats.nid.libprada_writing import LibpradaSymbols
from rulekit.formats.nid.literals import Scope, Symbols
from rulekit.formats.nid.preparing import Preparer, in_version_1
from rulekit.formats.nid.states import state_text
from rulekit.formats.nid.syntax import DEFAULT, LETTERS, PER_BINDING, PER_OBJECT
from rulekit.logic.formulas import TRUE, Variable, conjuncts
from rulekit.logic.hierarchy import without_subclasses
from rulekit.logic.rules import Outcome, Rule, Theory
from rulekit.logic.schema import ActionType
from rulekit.runtime.transition import Task

_MEANINGS = {
    PER_OBJECT: f"{PER_OBJECT} actions, which apply to each object X from the same state, with a draw for each",
    PER_BINDING: f"{PER_BINDING} actions, whose rules all fire, with a draw for each binding of their variables",
}


def write_nid(model: Theory, task: Task | None = None) -> dict[str, str]:
    """The files by name. A task adds state.dat."""
    model, bounds = unclamped(without_subclasses(in_version_1(model)))
    files = _Files(model, bounds, LibpradaSymbols)
    if (extensions := files.symbols.extensions) or files.clashes:
        files = _Files(model, bounds, Symbols, exact=files.inexact)
        files.symbols.extensions = files.symbols.extensions or extensions
        warn("these NID files are in rulekit's dialect, which libPRADA does not read", label="note")
    elif files.inexact:
        scope = "its other variables have exactly one binding, apart from its arguments, and no second rule covers"
        warn(f"as NID, a rule fires only where {scope}", label="note")
    texts = {"rules.dat": "\n".join([_heading(files.symbols, len(files.blocks)), *files.blocks])}
    if task:
        texts["state.dat"] = state_text(task, files.symbols)
    return {**texts, "symbols.dat": files.symbols.text()}


class _Files:
    """The blocks of rules.dat, and the symbols that they use."""

    def __init__(self, model: Theory, bounds: dict[str, Bounds], form: type[Symbols], exact: bool = False) -> None:
        native = with_nid_meaning(model)
        theory, default = native or (model, (Outcome(),))
        preparer, schema = Preparer(theory, bool(native)), model.schema
        self.symbols = symbols = form(schema, preparer.definitions(), bounds)
        self.inexact = False
        """Whether a rule has deictic references, which NID binds by a law of its own."""
        self.clashes = False
        """Whether two rules plainly fire together, where NID would apply neither."""
        self._native = bool(native)
        prepared = [(action, preparer.prepared(action, exact)) for action in schema.actions]
        names = [_declare(action, kind, symbols) for action, (kind, _) in prepared]
        for cls in schema.classes:
            symbols.cls(cls.name)
            for attribute in cls.attributes:
                symbols.function(attribute.name, attribute.type)
        for relation in schema.relations:
            symbols.relation(relation.name)
        self.blocks, shown = [_block(DEFAULT, (), Rule((), (), TRUE, default), symbols)], None
        for name, (_, (kind, groups)) in zip(names, prepared):
            for arguments, rules in groups.items():
                for case in self._cases(kind, arguments, rules):
                    comment = "" if case.above == shown else "".join(f"#{line}".rstrip() + "\n" for line in case.above)
                    self.blocks.append(comment + _block(name, arguments, case, symbols))
                    shown = case.above
        if model.endings:
            with errors_at(model.endings[0].span):
                symbols.ending(preparer.ending())

    def _cases(self, kind: str, arguments: tuple[Variable, ...], rules: Sequence[Rule]) -> list[Rule]:
        """Rules about the arguments alone are merged exactly. Those with deictic references have to stay apart."""
        if kind == PER_BINDING:
            return [case for rule in rules for case in exclusive_cases([rule])]
        rules = [replace(rule, context=without_distinctness(rule.context, rule.variables, arguments)) for rule in rules]
        if self._native:
            return [case for rule in rules for case in exclusive_cases([rule], keep_idle=True)]
        plain = [rule for rule in rules if not rule.variables]
        groups = [exclusive_cases(plain), *(exclusive_cases([rule]) for rule in rules if rule.variables)]
        self.inexact |= len(plain) < len(rules)
        pairs = (pair for first, second in combinations(groups, 2) for pair in product(first, second))
        self.clashes |= any(_implies(one, other) or _implies(other, one) for one, other in pairs)
        return [case for group in groups for case in group]


def _declare(action: ActionType, kind: str, symbols: Symbols) -> str:
    if kind in _MEANINGS:
        symbols.extensions[_MEANINGS[kind]] = None
    arity = 1 if kind == PER_OBJECT else len(action.parameters)
    return symbols.declare(("action", action.name), action.name, arity, f"{kind} binary")


def _implies(one: Rule, other: Rule) -> bool:
    return set(other.variables) <= set(one.variables) and set(conjuncts(other.context)) <= set(conjuncts(one.context))


def _block(action: str, arguments: tuple[Variable, ...], rule: Rule, symbols: Symbols) -> str:
    scope: Scope = {variable.name: variable for variable in (*arguments, *rule.variables)}
    with errors_at(rule.span):
        context = symbols.conjunction(rule.context, scope, [argument.name for argument in arguments])
        outcomes = [_outcome(outcome, scope, symbols) for outcome in rule.outcomes if not outcome.noise]
    noise = sum(outcome.probability for outcome in rule.outcomes if outcome.noise)
    lines = [
        "ACTION:",
        f"  {action}({' '.join(LETTERS[: len(arguments)])})",
        "CONTEXT:",
        f"  {' '.join(context) or '--'}",
    ]
    return "\n".join([*lines, "OUTCOMES:", *outcomes, f"  {float(noise):.15g} <noise>", ""])


def _outcome(outcome: Outcome, scope: Scope, symbols: Symbols) -> str:
    effects = " ".join(dict.fromkeys(symbols.effect(effect, scope) for effect in outcome.effects))
    return f"  {float(outcome.probability):.15g} {effects or '<no-change>'}"


def _heading(symbols: Symbols, count: int) -> str:
    reader = "in rulekit's dialect, which libPRADA does not read" if symbols.extensions else "for libPRADA"
    lines = [f"NID rules {reader}.", "A primitive class_NAME(X) says which class an object has."]
    lines += ["The dialect adds:", *(f"- {extension}" for extension in symbols.extensions)] * bool(symbols.extensions)
    return "".join(f"# {line}\n" for line in [*lines, f"rules = {count}"])
