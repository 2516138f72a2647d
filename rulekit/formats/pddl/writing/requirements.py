"""The requirements that a domain must list, and the `rk-` predicates that it must declare."""

from collections.abc import Iterable, Iterator

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Row, Tree, typed

_ORDER = (
    *(":strips", ":typing", ":equality", ":negative-preconditions", ":disjunctive-preconditions"),
    *(":existential-preconditions", ":universal-preconditions", ":conditional-effects"),
    *(":derived-predicates", ":numeric-fluents", ":action-costs", ":probabilistic-effects", ":rewards"),
)
_CONNECTIVES = {
    "not": ":negative-preconditions",
    "or": ":disjunctive-preconditions",
    "imply": ":disjunctive-preconditions",
    "exists": ":existential-preconditions",
    "forall": ":universal-preconditions",
}


def requirements(sections: Iterable[Tree], numeric: Iterable[str]) -> list[str]:
    needed = {":strips", *numeric, *(need for section in sections for need in _of_section(section))}
    return [need for need in _ORDER if need in needed]


def _of_section(section: Tree) -> Iterator[str]:
    match section:
        case (":types", *_):
            yield ":typing"
        case (":derived", _, body):
            yield from (":derived-predicates", *_of_condition(body))
        case (":goal", body):
            yield from _of_condition(body)
        case (":action", _, _, (_, precondition), (_, effect)):
            yield from (*_of_condition(precondition), *_of_effect(effect))


def _of_condition(tree: Tree) -> Iterator[str]:
    match tree:
        case ("=", str(), str()):
            yield ":equality"
        case ("exists" | "forall" as head, _, body):
            yield from (_CONNECTIVES[head], *_of_condition(body))
        case ("and" | "or" | "imply" | "not" as head, *parts):
            yield from (need for part in parts for need in _of_condition(part))
            yield _CONNECTIVES.get(head, ":strips")
            if head == "not" and parts[0][0] in ("and", *_CONNECTIVES):
                yield ":disjunctive-preconditions"


def _of_effect(tree: Tree) -> Iterator[str]:
    match tree:
        case ("and", *parts):
            yield from (need for part in parts for need in _of_effect(part))
        case ("forall", _, body):
            yield from (":conditional-effects", *_of_effect(body))
        case ("when", condition, body):
            yield from (":conditional-effects", *_of_condition(condition), *_of_effect(body))
        case ("probabilistic", *rows):
            yield from (":probabilistic-effects", *(need for row in rows for need in _of_effect(row[1])))


def reserved_predicates(sections: Iterable[Tree], deletes: bool = False) -> list[tuple[Tree, str]]:
    """The declaration and the meaning of each `rk-` predicate that the sections use."""
    used = heads(sections) | ({reserved.DELETED} if deletes else set())

    def numbers(*names: str) -> tuple[Tree, ...]:
        return typed((name, reserved.INT) for name in names)

    steps = sorted(int(found[1]) for word in used if (found := reserved.PLUS.fullmatch(word)))
    known: list[tuple[tuple[Tree, ...], str]] = [
        *(((reserved.plus(step), *numbers("?a", "?b")), f"b = a + {step}") for step in steps),
        ((reserved.SUM, *numbers("?a", "?b", "?c")), "c = a + b"),
        *(((table, *numbers("?a", "?b", "?c")), f"c = a {op} b") for op, table in reserved.TABLES.items()),
        ((reserved.LESS, *numbers("?a", "?b")), "a < b"),
        ((reserved.REACHED, *numbers("?v")), "An effect stored v. The goal forbids the ends of the tables."),
        ((reserved.OUTSIDE, *numbers("?v")), "v is at an end of the tables, where no plan may go."),
        ((reserved.DELETED, "?o"), "The object does not exist."),
        ((reserved.AFTER, "?a", "?b"), "The spare b is used after a."),
        ((reserved.OVERFLOW,), "No spare was left. The goal forbids it."),
        ((reserved.OVER,), "The episode has ended."),
        ((reserved.IN_DEBT,), "Some cost may still be owed. The goal forbids it."),
        ((reserved.NOISE,), "Anything may have happened. The goal forbids it."),
        ((reserved.ENDLESS,), "Never true, so no action applies once the world has ended."),
        ((reserved.NEVER,), "Never true."),
    ]
    return [(declaration, meaning) for declaration, meaning in known if declaration[0] in used]


def heads(sections: Iterable[Tree]) -> set[str]:
    """The first words of all forms."""
    return {word for section in sections for word in _heads(section)}


def _heads(tree: Tree) -> Iterator[str]:
    if not isinstance(tree, str) and tree:
        if isinstance(tree[0], str) and not isinstance(tree, Row):
            yield tree[0]
        yield from (word for part in tree for word in _heads(part))
