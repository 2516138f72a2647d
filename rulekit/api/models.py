"""What a MODEL names: a file of any format."""

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.formats.files import TABLE_KINDS, PathLike, first_words, kind_of, read_text
from rulekit.runtime.model import Model

ModelLike = Model | PathLike


def load(path: ModelLike) -> Model:
    """The model in a rule file, a PDDL or PPDDL domain, or a NID rules.dat with symbols.dat beside it."""
    if isinstance(path, Model):
        return path
    start, kind = first_words(path), kind_of(path)
    if kind != ".rules" and (kind in (".pddl", ".ppddl") or start.startswith("(")):
        from rulekit.formats.pddl import read_domain

        return read_domain(path)
    if kind != ".rules" and (kind == ".dat" or start.upper().startswith("ACTION:")):
        from rulekit.formats.nid import read_nid

        return read_nid(path)
    if start.startswith(("{", "[")) or kind in TABLE_KINDS:
        raise RulekitError("this is data, not a model; `rulekit learn` makes a model from data", Span(str(path), 1))
    from rulekit.formats.rules import parse_model

    return parse_model(read_text(path, limits.MODEL_BYTES), str(path))


def parse(text: str) -> Model:
    """The model that a text in the rule language says; `str(model)` goes the other way."""
    from rulekit.formats.rules import parse_model

    return parse_model(text)
