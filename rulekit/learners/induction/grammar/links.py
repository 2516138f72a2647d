"""The ways to reach other objects from a scope: by a relation, by a value that they share, or by their class alone."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from rulekit.learners.induction.grammar.attributes import MOST_TUPLES, attribute_of, shared_attributes
from rulekit.learners.induction.grammar.comparisons import UNLIKE
from rulekit.learners.induction.grammar.scope import Link, Scope, Term, names_of, price_of
from rulekit.logic.formulas import TRUE, Add, Atom, Attr, Compare, Const, In, Index, Var, Variable, all_of
from rulekit.logic.schema import Attribute, Relation
from rulekit.logic.types import BOOL, Int, Objects

LINK = 2.0
ANY_CLASS = 1.5
"""Over all the classes that have an attribute."""
UNRELATED = 2.5
"""A query that has nothing to do with the subjects, in a scope that has some."""
RELATION = 1.2
LINE = 1.5
"""The same row or column."""
NEIGHBOURS = 1.5
FLAG = 1.0


def links(scope: Scope, focus: Sequence[Term]) -> Iterator[Link]:
    yield from by_relation(scope, focus)
    for classes, attribute, price in _keys(scope):
        yield from _by_value(scope, Variable(_name(scope, 0), Objects(classes)), attribute, focus, price)
    if not scope.parent and not any(term.derived for term in focus[:1]):
        for cls in (cls for cls in _classes(scope) if cls not in scope.unique):
            yield from _by_class(scope, Variable.of(_name(scope, 0), cls))


def _by_class(scope: Scope, new: Variable) -> Iterator[Link]:
    """Any object of a class, and any that has a flag set, as a key that is held."""
    yield (link := Link((new,), TRUE, LINK + 0.5 + _unrelated(scope), frozenset()))
    for attribute in shared_attributes(scope, new.classes):
        if attribute.type == BOOL and not attribute.optional:
            flag = attribute_of(Term.of(new), attribute)
            yield link._replace(condition=flag.expr, price=link.price + flag.price + FLAG)


def _unrelated(scope: Scope) -> float:
    return UNRELATED * any(term.price == 0 for term in scope.variables)


def _name(scope: Scope, place: int) -> str:
    return f"y{scope.depth}.{place}"


def _classes(scope: Scope) -> list[str]:
    return [cls for cls in scope.data.schema.class_named if len(scope.data.objects((cls,)))]


def _keys(scope: Scope) -> Iterator[tuple[tuple[str, ...], Attribute, float]]:
    having: dict[tuple[str, object], list[str]] = {}
    for cls in _classes(scope):
        for attribute in shared_attributes(scope, [cls]):
            having.setdefault((attribute.name, attribute.type), []).append(cls)
            if cls not in scope.unique and attribute.type != BOOL:
                yield (cls,), attribute, LINK
    for (name, type), owners in having.items():
        if len(owners) > 2 and isinstance(type, Int) and type.size > 1:
            (attribute,) = (attribute for attribute in shared_attributes(scope, owners) if attribute.name == name)
            yield scope.data.schema.topmost(owners), attribute, LINK + ANY_CLASS


def _by_value(scope: Scope, new: Variable, attribute: Attribute, focus: Sequence[Term], price: float) -> Iterator[Link]:
    key = attribute_of(Term.of(new), attribute)
    for term in focus:
        alike = term.label in (key.label, "") or bool(term.classes)
        comparable = scope.overlap(term.classes, key.classes) if key.classes else term.type == key.type
        if comparable and (alike or not term.derived):
            tests = [Compare("=", key.expr, term.expr)]
            if isinstance(term.expr, Attr) and term.label == key.label:  # An object always shares a value with itself.
                owners = (t for t in scope.terms if t.expr == term.expr.owner and scope.overlap(t.classes, new.classes))
                tests += [Compare("!=", Var(new.name), owner.expr) for owner in owners]
            yield Link((new,), all_of(tests), price + term.price + UNLIKE * (not alike), term.names)


def wide_links(scope: Scope, focus: Sequence[Term]) -> Iterator[Link]:
    """To the objects in a row, in a column, or in the cells around one."""
    for classes, attribute, price in _keys(scope):
        key = attribute_of(Term.of(new := Variable(_name(scope, 0), Objects(classes))), attribute)
        for term in focus:
            if (
                isinstance(key.type, Int)
                and key.is_vector
                and (term.type, term.label, term.derived) == (key.type, key.label, False)
            ):
                for n in range(key.type.size):
                    yield Link(
                        (new,),
                        Compare("=", Index(key.expr, n), Index(term.expr, n)),
                        price + term.price + LINE,
                        term.names,
                    )
                for n, offsets in enumerate(neighbourhoods(scope, term)):
                    around = tuple(Add(term.expr, Const(offset)) for offset in offsets)
                    yield Link((new,), In(key.expr, around), price + term.price + NEIGHBOURS + n / 2, term.names)


def neighbourhoods(scope: Scope, place: Term) -> list[list[tuple[int, ...]]]:
    """The offsets of the cells that share a side with one and, in a plane, of those that share at least a corner."""
    seen = [offset.expr.value for offset in scope.offsets.get(place.label, ()) if isinstance(offset.expr, Const)]
    vectors = [offset for offset in seen if isinstance(offset, tuple) and Int(len(offset)) == place.type]
    if not vectors:
        return []
    pitch, size = min(abs(part) for offset in vectors for part in offset if part), len(vectors[0])
    sides = [tuple(way * (n == axis) for n in range(size)) for axis in range(size) for way in (-pitch, pitch)]
    return [sides, [way for way in product((-pitch, 0, pitch), repeat=2) if any(way)]] if size == 2 else [sides]


def by_relation(scope: Scope, focus: Sequence[Term]) -> Iterator[Link]:
    own = {id(term) for term in focus}
    things = [term for term in (*focus, *(t for t in scope.terms if id(t) not in own)) if term.classes]
    for relation in scope.data.schema.relations:
        options = [[None, *(t for t in things if scope.overlap(t.classes, place.classes))] for place in relation.places]
        ways = []
        for way in islice(product(*options), 50 * MOST_TUPLES):
            given = [term for term in way if term]
            anchored = (
                any(id(term) in own for term in given)
                if given
                else not scope.parent and not any(t.derived for t in focus[:1])
            )
            if anchored and len({*map(id, given)}) == len(given) < len(way):
                ways.append(_relation_link(scope, relation, way))
        yield from sorted(ways, key=lambda link: link.price)[: MOST_TUPLES // 10]


def _relation_link(scope: Scope, relation: Relation, way: Sequence[Term | None]) -> Link:
    new = {n: Variable(_name(scope, n), Objects(relation.places[n].classes)) for n, term in enumerate(way) if not term}
    atom = Atom(relation.name, tuple(term.expr if term else Var(new[n].name) for n, term in enumerate(way)))
    given = [term for term in way if term]
    return Link(
        tuple(new.values()),
        atom,
        LINK + RELATION + price_of(*given) + 0.3 * len(new) + (0 if given else _unrelated(scope)),
        names_of(*given),
    )
