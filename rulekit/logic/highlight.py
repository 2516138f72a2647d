"""Colours for the rule language, wherever Pygments is used: terminals, notebooks, Sphinx and MkDocs."""

from collections.abc import Callable
from typing import Any, ClassVar

from pygments import lexer
from pygments.lexer import RegexLexer, default, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from rulekit.logic.operators import OPERATORS

bygroups: Callable[..., Any] = lexer.bygroups  # Its stub has no types.

_NAME = r"(?:[^\W\d]\w*|`[^`\n]*`)"
_DECLARATIONS = ("rulekit", "domain", "relation", "action", "ends")
_CLAUSES = ("for", "if", "then", "when", "requires", "delete", "nothing", "noise")
_CONNECTIVES = ("not", "and", "or", "in", "exists", "forall", "count", "sum")
_PREFIXES = ("hidden", "with", "create", "choose", "reward", "cost", "first", "from", "by", "to", "where")
_OPERATORS = tuple(spelling for spelling, _ in OPERATORS if spelling.isalpha())
_BEFORE_TERM = r'(?= +(?!(?:and|or|in|when|then|for|if)\b)[\w`"(]| +-\S)'

_VERSION_2 = [
    (words(("function",), suffix=_BEFORE_TERM), Keyword.Declaration),
    (words(_PREFIXES, suffix=_BEFORE_TERM), Keyword),
    (words(_OPERATORS, suffix=rf"(?:(?=\()|{_BEFORE_TERM})"), Operator.Word),
    (r"(?:else\b|end\b(?![(.:]))", Keyword),
    (r"number\b(?!:)", Keyword.Type),
    (r"none\b", Keyword.Constant),
]
"""Most of its words are keywords only before a term or a name. In a file of version 1 all are names."""
_BOTH_VERSIONS = [
    (r"\s+", Whitespace),
    (r"#.*", Comment.Single),
    (r'"(?:[^"\\\n]|\\.)*"', String),
    (rf"(\.)({_NAME})", bygroups(Punctuation, Name.Attribute)),
    (rf"(class|extends)(\s+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Class)),
    (rf"(define)(\s+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Function)),
    (r"rule\b", Keyword.Declaration, "triggers"),
    (words(_DECLARATIONS, suffix=r"\b"), Keyword.Declaration),
    (words(_CLAUSES, suffix=r"\b"), Keyword),
    (words(_CONNECTIVES, suffix=r"\b"), Operator.Word),
    (words(("int", "bool", "symbol", "object"), suffix=r"\b"), Keyword.Type),
    (words(("true", "false"), suffix=r"\b"), Keyword.Constant),
    (rf"{_NAME}(?=\()", Name.Function),
    (_NAME, Name),
    (r"\d+(?:[./]\d+)?", Number),
    (r"[:+\-!<>]=|[=<>+\-|*/?]", Operator),
    (r"[()\[\]{},:.]", Punctuation),
    (r".", Text),
]


class RulesLexer(RegexLexer):
    """Pygments finds it as `rules` or `rulekit`, and by the suffix `.rules`. It takes broken text too."""

    name = "rulekit"
    aliases = ["rules", "rulekit"]  # noqa: RUF012
    filenames = ["*.rules"]  # noqa: RUF012

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [(r"rulekit(?=\s+1\b)", Keyword.Declaration, "version 1"), *_VERSION_2, *_BOTH_VERSIONS],
        "version 1": _BOTH_VERSIONS,
        "triggers": [
            (r"[ \t]+", Whitespace),
            (r"(?=(?:for|if|then)\b)", Text, "#pop"),
            (r"at\s+stage\b", Keyword, "#pop"),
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
