"""Colours for the rule language, wherever Pygments is used: terminals, notebooks, Sphinx and MkDocs."""

from collections.abc import Callable
from typing import Any, ClassVar

from pygments import lexer
from pygments.lexer import RegexLexer, default, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from rulekit.logic.operators import OPERATORS

bygroups: Callable[..., Any] = lexer.bygroups  # Its stub has no types.

_NAME = r"(?:[^\W\d]\w*|`[^`\n]*`)"
_DECLARATIONS = ("rulekit", "domain", "relation", "function", "action", "ends")
_CLAUSES = ("for", "if", "then", "when", "requires", "delete", "nothing", "noise", "else", "with")
# These are keywords only before a term or a name; elsewhere they are names like any other.
_PREFIXES = ("hidden", "create", "choose", "reward", "cost", "first", "from", "by", "to", "where")
_CONNECTIVES = ("not", "and", "or", "in", "exists", "forall", "count", "sum")
_OPERATORS = tuple(spelling for spelling, _ in OPERATORS if spelling.isalpha())


class RulesLexer(RegexLexer):
    """Pygments finds it as `rules` or `rulekit`, and by the suffix `.rules`. It takes broken text too."""

    name = "rulekit"
    aliases = ["rules", "rulekit"]  # noqa: RUF012
    filenames = ["*.rules"]  # noqa: RUF012

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (r'"(?:[^"\\\n]|\\.)*"', String),
            (rf"(\.)({_NAME})", bygroups(Punctuation, Name.Attribute)),
            (rf"(class|extends)(\s+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Class)),
            (rf"(define)(\s+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Function)),
            (r"rule\b", Keyword.Declaration, "triggers"),
            (words(_DECLARATIONS, suffix=r"\b"), Keyword.Declaration),
            (words(_CLAUSES, suffix=r"\b"), Keyword),
            (words(_PREFIXES, suffix=r"(?= +(?!(?:and|or|in|when|then|for|if)\b)[\w`(-])"), Keyword),
            (r"end\b(?![(.:])", Keyword),
            (words((*_CONNECTIVES, *_OPERATORS), suffix=r"\b"), Operator.Word),
            (words(("int", "number", "bool", "symbol", "object"), suffix=r"\b"), Keyword.Type),
            (words(("true", "false", "none"), suffix=r"\b"), Keyword.Constant),
            (rf"{_NAME}(?=\()", Name.Function),
            (_NAME, Name),
            (r"\d+(?:[./]\d+)?", Number),
            (r"[:+\-!<>]=|[=<>+\-|*/?]", Operator),
            (r"[()\[\]{},:.]", Punctuation),
            (r".", Text),
        ],
        "triggers": [
            (r"[ \t]+", Whitespace),
            (r"(?=(?:for|if|then)\b)", Text, "#pop"),
            (rf"{_NAME}|\*", Name.Decorator),
            (r"(\()([^()\n#]*)(\))", bygroups(Punctuation, Name, Punctuation)),
            (r",", Punctuation),
            default("#pop"),
        ],
    }

    @staticmethod
    def analyse_text(text: str) -> float:
        """Other languages use `.rules` too. Ours starts with its name."""
        return 1.0 if any(line.startswith("rulekit ") for line in text.splitlines()) else 0.0
