"""Outcomes: sets of effects that happen together, and the few that describe some rows most briefly."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from math import log
from typing import NamedTuple

from rulekit.learners.induction.coding import counts_length, snapped
from rulekit.learners.mdl.relational.effects import Candidate, Evidence
from rulekit.learners.mdl.relational.masks import Mask, mask_of, members, union
from rulekit.learners.mdl.relational.scope import Needs

_MOST_SEEDS = 60
"""The commonest kinds of change, from each of which outcomes are grown."""
_MENTION = 1.0
"""The code length of using an outcome in one more rule."""
_PRECISION = 10
"""Counts weigh so many times more when they are rounded, which keeps that well inside sampling error."""

Noise = list[tuple[float, Mask]]
"""The rows, by the code length of calling them noise."""


class Result(NamedTuple):
    """An outcome without a probability."""

    effects: tuple[Candidate, ...]
    length: float
    covers: Mask
    """The rows whose next state it gives exactly."""
    needs: Needs
    bound: Mask


class Mixture(NamedTuple):
    """The outcomes of some rows. What none of them covers is noise."""

    results: list[Result]
    noise: Mask
    length: float

    @property
    def needs(self) -> Needs:
        return frozenset().union(*(result.needs for result in self.results))

    def probabilities(self, rows: Mask) -> list[Fraction]:
        """Of each outcome and then of noise. A row that several cover is shared out by maximum likelihood."""
        parts = [rows & ~self.noise]
        for result in self.results:
            parts = [side for part in parts for side in (part & result.covers, part & ~result.covers) if side]
        counts = [1.0] * len(self.results)
        for _ in range(200):
            before, counts = counts, [0.0] * len(counts)
            for part in parts:
                weights = [count * bool(part & result.covers) for count, result in zip(before, self.results)]
                counts = [count + part.bit_count() * w / sum(weights) for count, w in zip(counts, weights)]
        return snapped([_PRECISION * round(count, 1) for count in (*counts, self.noise.bit_count())])[0]


class Outcomes:
    """The outcomes that one action might have."""

    def __init__(self, evidence: Evidence, candidates: Sequence[Candidate], known: Sequence[Candidate]) -> None:
        self._evidence = evidence
        seeds = self._undominated([self._result(()), self._result(known), *self._seeds(candidates)])
        self._results = self._undominated([*seeds, *(self._grown(seed, seeds) for seed in seeds)])
        self._sole: dict[Mask, Mask] = {}
        covered = 0
        for result in self._results:
            self._sole.setdefault(result.covers, result.covers & ~covered)
            covered |= result.covers

    def mixer(self, noise: Noise) -> Callable[[Mask], Mixture]:
        """Take the outcome that covers most of what is left, as long as that is shorter than calling it noise."""

        def noise_length(rows: Mask) -> float:
            return sum(length * (rows & mask).bit_count() for length, mask in noise)

        @cache
        def mixture(rows: Mask) -> Mixture:
            usable = [result for result in self._results if rows & result.covers and not rows & ~result.bound]
            chosen, counts, length, left = [], [], 0.0, rows
            while usable and left:
                taken = [(left & result.covers).bit_count() for result in usable]
                best = usable.pop(taken.index(count := max(taken)))
                own = _MENTION + best.length * self._share(best, left)
                recurs = count and (best.covers.bit_count() > 1 or not best.effects)
                if count == rows.bit_count() or (recurs and own < noise_length(left & best.covers)):
                    chosen.append(best)
                    counts.append(count)
                    length, left = length + own, left & ~best.covers
            counts += [left.bit_count()] if left else []
            return Mixture(chosen, left, length + counts_length(counts) + noise_length(left))

        return mixture

    def _share(self, result: Result, rows: Mask) -> float:
        """The rules that use an outcome share its length: by its rows, or by those that no shorter one covers."""
        parts = (result.covers, self._sole[result.covers])
        return max((part & rows).bit_count() / part.bit_count() for part in parts if part)

    def _result(self, effects: Iterable[Candidate]) -> Result:
        evidence, together = self._evidence, tuple(dict.fromkeys(effects))
        needs = frozenset().union(*(candidate.needs for candidate in together))
        bound = evidence.scope.bound(needs)
        covers = bound & ~evidence.rows(evidence.mistakes(together))
        return Result(together, sum(candidate.length for candidate in together), covers, needs, bound)

    def _seeds(self, candidates: Sequence[Candidate]) -> Iterator[Result]:
        """For each kind of change, the effects that explain it: the surest, the most used, and the shortest."""
        evidence = self._evidence
        useful = defaultdict(list)
        for candidate in candidates:
            for row in members(evidence.explained([candidate]) & ~evidence.rows(candidate.wrong)).tolist():
                useful[row].append(candidate)
        kinds = Counter(tuple(useful[row]) for row in sorted(useful))
        example = {tuple(useful[row]): row for row in sorted(useful)}
        changed = evidence.slots(evidence.changed)
        uses = {c: (c.right & evidence.changes).bit_count() for c in candidates}
        slips = {c: ((c.wrong | c.kept) & changed).bit_count() for c in candidates}
        rankings = [
            lambda c: (slips[c] - uses[c], (c.wrong | c.kept).bit_count(), c.length),
            lambda c: (-uses[c], c.length),
            lambda c: (c.length, -uses[c]),
        ]
        for kind, _ in kinds.most_common(_MOST_SEEDS):
            changes = evidence.changes & evidence.slots(1 << example[kind])
            for ranking in rankings:
                effects: list[Candidate] = []
                for candidate in sorted(kind, key=ranking):
                    if changes & candidate.right & ~union(effect.right for effect in effects):
                        effects.append(candidate)
                yield self._result(effects)

    def _grown(self, result: Result, others: Sequence[Result]) -> Result:
        """An outcome with the effects of others that cover more rows and lose none: a fact may hold already."""
        for other in others:
            if other.covers & ~result.covers & self._evidence.changed:
                joined = self._result((*result.effects, *other.effects))
                if joined.covers != result.covers and not result.covers & ~joined.covers:
                    result = joined
        for candidate in sorted(result.effects, key=lambda candidate: -candidate.length):
            leaner = self._result(effect for effect in result.effects if effect is not candidate)
            if not result.covers & ~leaner.covers:
                result = leaner
        return result

    @staticmethod
    def _undominated(results: Iterable[Result]) -> list[Result]:
        """Without those that another outcome beats in every way; the shortest first."""
        kept: list[Result] = []
        for result in sorted(results, key=lambda result: (result.length, -result.covers.bit_count())):
            if result.covers and all(result.covers & ~k.covers or result.bound & ~k.bound for k in kept):
                kept.append(result)
        return kept


def noise_lengths(evidence: Evidence, spelled_out: bool) -> Noise:
    """Noise `spelled_out` names each slot that changed. Otherwise it has one small probability, as in NID rules."""
    state, schema = evidence.scope.states[0], evidence.scope.vocabulary.schema
    objects = len(state.objects)
    slots = sum(objects ** len(relation.places) for relation in schema.relations)
    each = 1 + log(2 + slots + sum(1 + 8 * len(thing.attributes) for thing in state.objects))
    rows = defaultdict(list)
    for row, changes in enumerate(evidence.differences):
        rows[len(changes) if spelled_out else 1].append(row)
    return [(each * (1 + count), mask_of(found)) for count, found in rows.items()]
