"""The report: what goes into the template. Jinja escapes all text but what `drawing.html` has made into HTML."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rulekit.analysis.english import paraphrased
from rulekit.analysis.flaws import flaws
from rulekit.analysis.mistakes import Evidence, Mistakes
from rulekit.analysis.reporting.graph import dependency_graph, diagram
from rulekit.analysis.reporting.situations import Illustrator, Situation, observed, observed_miss
from rulekit.analysis.statements import code_spans, line_of
from rulekit.drawing import html
from rulekit.drawing.closeups import Picture, closeups, painted, picture
from rulekit.drawing.glyphs import Canvas, shared_legend
from rulekit.drawing.words import describe_changes
from rulekit.errors import counted
from rulekit.learners.base import without_evidence
from rulekit.logic.layout import show_block
from rulekit.logic.topics import Statement
from rulekit.planning.result import Plan
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_MOST_NEAR_MISSES = 100
_MOST_DRAWN_OBJECTS = 20_000
_CLOSEUP_REACH = 4


@dataclass(frozen=True)
class Card:
    anchor: str
    title: str
    line: int | None
    text: str
    english: str
    evidence: Evidence | None = None
    situations: tuple[Situation, ...] = ()


def page(title: str, model: Model, mistakes: Mistakes | None, plan: Plan | None) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for show in (html.rules_html, html.picture_html, html.legend_html):
        environment.filters[show.__name__] = lambda *values, show=show: Markup(show(*values))
    helpers: dict[str, Any] = {f.__name__: f for f in (closeups, code_spans, counted, shared_legend)}
    return environment.get_template("report.html").render(
        helpers,
        title=title,
        model=model,
        declarations=str(replace(model, definitions=(), rules=(), endings=(), below=())),
        cards=[*_cards(model, mistakes)],
        flaws=flaws(model),
        diagram=diagram(dependency_graph(model)),
        mistakes=mistakes,
        plan=plan,
        frames=[*_frames(plan)] if plan and plan.states else [],
    )


def _cards(model: Model, mistakes: Mistakes | None) -> Iterator[Card]:
    english = {id(statement): text for statement, text in paraphrased(model).statements}

    def card(kind: str, number: int, statement: Statement) -> Card:
        text = show_block(statement).strip()
        return Card(f"{kind}-{number}", f"{kind} {number}", line_of(statement), text, english[id(statement)])

    yield from (card("definition", n, definition) for n, definition in enumerate(model.definitions, 1))
    illustrators = Illustrator(model), Illustrator(model, later_stages=True)
    for n, rule in enumerate(model.rules, 1):
        illustrator = illustrators[rule.stage > 1]
        evidence = mistakes.evidence[n - 1] if mistakes else None
        fires = (evidence and observed(evidence)) or illustrator.firing(rule)
        misses = None
        if n <= _MOST_NEAR_MISSES:
            misses = (evidence and observed_miss(rule, evidence, model)) or illustrator.near_miss(rule)
        situations = filter(None, [fires, misses])
        text = show_block(without_evidence(rule) if evidence else rule).strip()
        yield replace(card("rule", n, rule), text=text, evidence=evidence, situations=tuple(situations))
    yield from (card("ending", n, ending) for n, ending in enumerate(model.endings, 1))


def _frames(plan: Plan) -> Iterator[tuple[str, Picture, list[str]]]:
    """Each step with what it changes. Of a long plan in a large level, only the part where it happens."""
    start = plan.states[0]
    steps = [*map(Transition, plan.states, plan.actions, plan.states[1:])]
    moved = dict.fromkeys(new for step in steps for _, new in step.changed_objects() if new)
    moved |= dict.fromkeys(new for step in steps for new in new_objects(step.next, step.state))
    canvas = Canvas(plan.states)
    whole = len(start.objects) * len(steps) <= _MOST_DRAWN_OBJECTS
    yield "start", picture(start, plan.states[1:], plan.states), []
    focus = [thing.id for thing in moved][:1]
    for step in steps:
        if start.is_frame:
            focus = [thing.id for thing in new_objects(step.next, step.state)] or focus
        (drawing,) = painted(canvas, [step.next]) if whole else closeups([step.next], focus, _CLOSEUP_REACH)
        yield str(step.action), drawing, describe_changes(step.state, step.next)
