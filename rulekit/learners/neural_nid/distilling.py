"""From a network to rules: it labels random levels, and the induction engine describes the labels in its vocabulary.

The recording supplies levels to ask about, and the evidence in comments. Its outcomes decide no rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np
import torch

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Column, Dataset, Ints, Mask
from rulekit.learners.induction.evaluate import Table
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.grammar.definitions import GIVEN
from rulekit.learners.induction.grammar.scope import Grammar, Scope, Term
from rulekit.learners.induction.outcomes import Candidate, Distribution
from rulekit.learners.induction.scopes import ACTION, Scopes, Setting
from rulekit.learners.induction.targets import Fit, Target
from rulekit.learners.induction.terms import EFFECT
from rulekit.learners.induction.writing import written
from rulekit.learners.mdl.evidence import Evidence
from rulekit.learners.neural_nid.layout import Cell, Layout, cell_value, plus
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.situations import Examples, Sample
from rulekit.learners.neural_nid.vocabulary import SUBJECT, Vocabulary
from rulekit.logic.checking import checked
from rulekit.logic.formulas import Const, Expr, Var
from rulekit.logic.nodes import N
from rulekit.logic.prettify import prettified
from rulekit.logic.rules import Assign, Effect, When
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import substitute
from rulekit.logic.types import Objects
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition

RANDOM_LEVELS = 3000
FRESH_LEVELS = 1000
_ALIKE = 0.12
"""Distributions that differ by less than this in every chance share a rule."""
_NEGLIGIBLE = 0.02
_OVERRULED = 0.02
"""The likelihood of a label that the rules overrule, where the network may err: in a situation never recorded,"""
_RARE = 0.01
"""which comes up in at most this share of the random levels."""
_SPELLING = 5.0
"""The length of a label that no outcome gives."""
_PRECISION = 10_000
"""A probability is rounded as if it came from so many draws."""


@dataclass(frozen=True)
class Distilled:
    """The rules, and counts of the levels in which every object's likeliest step is the same."""

    model: Model
    faithful: int
    """Of `FRESH_LEVELS` random ones: by the rules and by the network."""
    network_right: int
    """Of the recorded ones: by the network and in the recording."""
    rules_right: int


def distil(network: Network, examples: Examples, schema: Schema, seed: int) -> Distilled:
    layout, rng = network.layout, Random(seed)
    model = _rules(network, examples, examples.scrambled(layout, RANDOM_LEVELS, rng), schema)
    fresh = examples.scrambled(layout, FRESH_LEVELS, rng)

    def by_network(sample: Sample) -> torch.Tensor:
        return network.chances(sample.situations)[0].argmax(dim=1)[sample.members]

    def agreed(transitions: Sequence[Transition]) -> int:
        return sum(model.evaluator.successor(each.state, each.action) == each.next for each in transitions)

    evidence, recorded = Evidence(model), _transitions(layout, examples, examples.steps)
    for transition in recorded:
        evidence.see(transition)
    return Distilled(
        evidence.annotated(),
        faithful=agreed(_transitions(layout, fresh, by_network(fresh))),
        network_right=examples.levels_right(by_network(examples) == examples.steps),
        rules_right=agreed(recorded),
    )


def _rules(network: Network, examples: Examples, probes: Sample, schema: Schema) -> Model:
    layout, vocabulary = network.layout, Vocabulary(network)
    conditions = {cls: [*dict.fromkeys(vocabulary.conditions(cls))] for cls in layout.traits}
    declared = checked(Model(schema, tuple(vocabulary.definitions.values())))
    levels, places, chances, firm = list[Transition](), list[tuple[int, int]](), [], []
    for sample in (examples, probes):
        situations, first, counts = np.unique(sample.members.numpy(), return_index=True, return_counts=True)
        firm.append((counts[situations >= 0] > _RARE * RANDOM_LEVELS) | (sample is examples))
        level, id = np.divmod(first[situations >= 0], sample.members.shape[1])
        places += zip((len(levels) + level).tolist(), id.tolist())
        levels += _transitions(layout, sample, torch.full_like(sample.members, layout.here))
        chances.append(network.chances(sample.situations)[0].double().numpy())

    # One row for each distinct situation, the recorded ones first.
    scopes, (times, ids) = Scopes(data := Dataset(levels, declared)), zip(*places)
    objects = data.find(data.before[[*times]], np.array([*map(data.code, ids)], float))
    predicted, typical = _distributions(np.vstack(chances), examples, layout)
    fitting, fits = Fitting(scopes, Budget()), []
    for cls in layout.traits:
        setting, own = Setting((Objects((cls,)),), frozenset(layout.actions)), data.is_of((cls,))[objects]
        columns = {ACTION: scopes.actions[[*times]][own], setting.variables[0].name: objects[own].astype(float)}
        scope = _scope(Table(data, data.state_of[objects[own]], columns), setting, conditions[cls])
        room = np.column_stack([scope.table.mask(_about(setting, vocabulary.room_for(s))) for s in layout.offsets])
        overruled = np.where(np.concatenate(firm)[own], 0, _OVERRULED)
        labels = _nearest(predicted[own], typical, room, layout.here)
        for label in np.unique(labels[labels > 0]):
            given = (np.where(rows, 1, overruled) for rows in (labels != label, labels == label))
            candidates = [Candidate((), EFFECT * n, frozenset(), likelihood) for n, likelihood in enumerate(given)]
            able = (room @ typical[label] > typical[label, layout.here]) | (labels == label)
            target = Target(layout.position, setting, scope, candidates, np.full(len(able), _SPELLING), able)
            fits.append(_with_steps(fitting.fit(target, thorough=False), typical[label], vocabulary))
    return vocabulary.named(prettified(written(declared, fits, (), scopes), keep=len(declared.definitions)))


def _about(setting: Setting, node: N) -> N:
    about: N = substitute(node, {SUBJECT.name: Var(setting.variables[0].name)})
    return about


def _scope(table: Table, setting: Setting, conditions: Sequence[Expr]) -> Scope:
    """A scope whose only literals are these conditions."""
    subject = Term.of(setting.variables[0])
    tests = [_about(setting, condition) for condition in conditions]
    return Scope(Grammar((), lambda scope: (scope.literal(t, GIVEN, subject) for t in tests)), table, (subject,), {})


def _distributions(chances: Column, examples: Examples, layout: Layout) -> tuple[Column, Column]:
    """The distribution of steps in each situation, and the few typical ones, of which the first is to stay."""
    certain = np.eye(len(layout.offsets))
    if not examples.random:
        steps = chances.argmax(axis=1)
        return certain[steps], certain[[layout.here, *sorted({*steps.tolist()} - {layout.here})]]
    known, waiting, centres = chances[: len(examples)], examples.counts().numpy().sum(axis=1), [certain[layout.here]]
    while waiting.any():
        centre = known[waiting.argmax()]
        for _ in range(2):  # The first mean moves the centre into the thick of its neighbours.
            near = (abs(known - centre).max(axis=1) < _ALIKE) & (waiting > 0)
            centre = np.average(known[near], axis=0, weights=waiting[near]) if near.any() else centre
        if (centre := np.where(centre >= min(_NEGLIGIBLE, centre.max()), centre, 0)).sum() > centre[layout.here]:
            centres.append(centre / centre.sum())
        waiting[waiting.argmax()] = 0
        waiting[near] = 0
    return chances, np.array(centres)


def _nearest(predicted: Column, typical: Column, room: Mask, here: int) -> Ints:
    """The label of each situation. Where there is no `room` for a step, the object stays."""
    expected = typical[:, None] * room
    expected[..., here] += 1 - expected.sum(axis=2)
    labels: Ints = abs(expected - predicted).sum(axis=2).round(6).argmin(axis=0)
    return labels


def _with_steps(fit: Fit, chances: Column, vocabulary: Vocabulary) -> Fit:
    """The fit of a label, with the label's steps as outcomes. Each entry gets its own, and so becomes a rule."""
    layout, (stay, _) = vocabulary.layout, fit.target.candidates
    candidates, entries = [stay], []
    for entry in fit.entries:
        weights, counts = entry.distribution.weights, dict[int | None, float]()
        for offset in np.flatnonzero(chances) if weights.get(1, 0) > weights.get(0, 0) else [layout.here]:
            if offset != layout.here:
                move = _about(fit.target.setting, _move(layout.offsets[offset], vocabulary))
                candidates.append(stay._replace(effects=(move,)))
            counts[0 if offset == layout.here else len(candidates) - 1] = chances[offset] * _PRECISION
        entries.append(entry._replace(distribution=Distribution(0, counts)))
    return replace(fit, target=replace(fit.target, candidates=candidates), entries=entries)


def _move(step: Cell, vocabulary: Vocabulary) -> Effect:
    backwards = len(step) == 1 and step[0] < 0
    move = Assign("-=" if backwards else "+=", vocabulary.position, Const(-step[0] if backwards else cell_value(step)))
    return When(move, vocabulary.room_for(step))


def _transitions(layout: Layout, sample: Sample, steps: torch.Tensor) -> list[Transition]:
    """The sample's levels, in which each object takes a step. An object's id is its place in its level."""
    actions, kinds, cells = (column.tolist() for column in sample.situations[:3])
    low = tuple(axis.low for axis in layout.axes)

    @cache
    def thing(id: int, kind: int, cell: Cell) -> Object:
        cls, values = layout.kinds[kind]
        return Object(id, cls, {**dict(values), layout.position: cell_value(plus(low, cell))})

    found = []
    for members, offsets in zip(sample.members.tolist(), steps.tolist()):
        placed = [(id, kinds[n], tuple(cells[n])) for id, n in enumerate(members) if n >= 0]
        state = State.of(thing(*each) for each in placed)
        moving = (each for each in zip(placed, offsets) if each[1] != layout.here)
        after = state.updated([thing(id, kind, plus(cell, layout.offsets[n])) for (id, kind, cell), n in moving])
        found.append(Transition(state, Action(layout.actions[actions[members[0]]]), after))
    return found
