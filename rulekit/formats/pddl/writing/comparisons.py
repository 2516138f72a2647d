"""Comparisons of scalars, as tests of a clause."""

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Tree
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.trees import ALWAYS, NEVER, negation
from rulekit.logic.formulas import Comparison, Expr
from rulekit.logic.linear import Linear
from rulekit.logic.operators import COMPARISONS


def compare_numbers(clause: Clause, op: Comparison, left: Linear, right: Linear) -> None:
    difference = left - right
    if not difference.terms:
        clause.tests.append(ALWAYS if COMPARISONS[op](difference.constant, 0) else NEVER)
    elif clause.context.encoding.numeric:
        sides = clause.fluents(left), clause.fluents(right)
        # Some numeric planners answer wrongly when an equation is negated.
        clause.tests.append(("or", ("<", *sides), (">", *sides)) if op == "!=" else (op, *sides))
    elif op in ("=", "!=") and (subject := _subject(clause, difference)):
        rest = (-difference if difference.terms[subject] > 0 else difference).without(subject)
        equate(clause, subject, clause.number(rest), op == "=")
    else:
        rising = Linear({term: times for term, times in difference.terms.items() if times > 0})
        if not rising.terms:
            rising = Linear({}, difference.constant)
        low, high = clause.number(rising), clause.number(rising - difference)
        if op in (">", "<="):
            low, high = high, low
        test: Tree = ("=", low, high) if op in ("=", "!=") else clause.context.ranges.use(reserved.LESS, low, high)
        clause.tests.append(test if op in ("=", "<", ">") else negation(test))


def _subject(clause: Clause, difference: Linear) -> Expr | None:
    """The term to solve an equation for: one whose value needs no variable of its own, if there is one."""
    signs = [*difference.terms.values()]

    def rank(term: Expr) -> tuple[bool, bool, bool]:
        return signs.count(difference.terms[term]) > 1, not clause.slot(term), bool(clause.known(term))

    return min((term for term, times in difference.terms.items() if abs(times) == 1), key=rank, default=None)


def equate(clause: Clause, term: Expr, word: str, holds: bool) -> None:
    """Require that a scalar term has the value that the word stands for, or another."""
    if not clause.slot(term) or clause.known(term):
        same = ALWAYS if clause.word(term) == word else ("=", clause.word(term), word)
        clause.tests.append(same if holds else negation(same))
    elif holds:
        clause.state(term, word)
    else:
        clause.tests.append(("not", (*clause.field(term), word)))
