"""The classes of a problem's objects, from the places that they fill, for a model that was learned without types."""

from collections.abc import Iterable, Iterator

from rulekit.formats.pddl.reading.declarations import declare_objects
from rulekit.formats.pddl.reading.signature import Signature, places_of
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, head, typed_list
from rulekit.formats.pddl.reading.trajectory import stem
from rulekit.logic.formulas import Named
from rulekit.logic.types import Objects


def declare_by_use(signature: Signature, problem: Document) -> dict[str, Word]:
    """As `declare_objects`, for a problem that may have other types than the model, or none.

    An object is then of the class that its name and its facts suggest, or else of that of another of its type.
    One of which nothing is known is left out.
    """
    declared = list(typed_list(problem.items(":objects")))
    if all(kind != "object" and signature.types.get(str(kind)) for _, kind in declared):
        return declare_objects(signature, problem, ":objects")
    every = tuple(signature.schema.class_named)
    options: dict[str, tuple[str, ...]] = {}
    for word, allowed in _filled([*problem.items(":init"), *problem.items(":goal")], signature):
        options[word] = tuple(cls for cls in options.get(word, allowed) if cls in allowed) or options[word]
    of_type: dict[str, tuple[str, ...]] = {}
    places = {}
    for word, kind in sorted(declared, key=lambda entry: entry[0] not in options):
        fitting = options.get(word) or of_type.get(str(kind)) or (every if len(every) == 1 else ())
        if kind != "object":
            of_type.setdefault(str(kind), fitting)
        if (
            cls := stem(word)
            if stem(word) in (fitting or every)
            else next(iter(signature.schema.topmost(fitting)), None)
        ):
            name = (
                known.name if isinstance(known := signature.objects.exact.get(word), Named) else problem.original(word)
            )
            signature.class_of.setdefault(name, cls)
            signature.objects.exact.setdefault(word, Named(name))
            places[name] = word
    return places


def _filled(items: Iterable[Item], signature: Signature) -> Iterator[tuple[Word, tuple[str, ...]]]:
    """Each word that is an argument of a fact, with the classes of its place."""
    for form in (item for item in items if isinstance(item, Form)):
        predicate = signature.predicates.get(head(form))
        for word, place in zip(form[1:], places_of(predicate) if predicate else ()):
            if isinstance(word, Word) and isinstance(place, Objects):
                yield word, signature.schema.with_subclasses(place.classes)
        yield from _filled(form, signature)
