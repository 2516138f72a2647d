"""Lists the effects of every action, and sorts them into families that may share one guard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.coding import counts_length
from rulekit.learners.mdl.effects.choosing import Option, choose_effects
from rulekit.learners.mdl.effects.examples import EXISTENCE, Examples, Verdict, headings
from rulekit.learners.mdl.language import SUBJECT, Effect, Numbers, Ref, Term
from rulekit.learners.mdl.observations.data import Data, Ints, Mask
from rulekit.learners.mdl.observations.vocabulary import Vocabulary


@dataclass(eq=False)
class Ledger:
    """The changes that one action made to one slot of one class, and how far they are accounted for."""

    examples: Examples
    slot: Ref
    changed: Mask
    claims: Ints
    """How many effects, of those that have no guard yet, would explain each change."""
    explained: Mask
    company: frozenset[Effect]
    """The effects that explain more than a few of the changes."""
    limited: bool = False
    """Whether a search for a guard met its limit."""

    @property
    def strays(self) -> Mask:
        return self.changed & ~self.explained


class Case(NamedTuple):
    """One effect of one action."""

    ledger: Ledger
    effect: Effect
    step: Numbers
    heading: Numbers
    length: float
    verdict: Verdict

    @property
    def key(self) -> tuple[object, ...]:
        examples = self.ledger.examples
        return examples.action, examples.cls, self.ledger.slot, self.effect, self.step

    @property
    def happened(self) -> Mask:
        return self.verdict.right & self.ledger.changed

    @property
    def telling(self) -> Mask:
        """Where it matters whether the guard holds: the effect would be wrong, or it alone is left to be right."""
        needed = self.ledger.strays & (self.ledger.claims <= 1)
        return self.verdict.applies & (needed | ~self.verdict.right)

    def transitions(self, mask: Mask) -> Ints:
        return np.unique(self.ledger.examples.trials.moments[mask] // 2)


def list_cases(data: Data, vocabulary: Vocabulary) -> tuple[list[Ledger], list[Case]]:
    changing: list[tuple[Ref, list[Examples]]] = []
    for cls, table in data.tables.items():
        if table.touched.any():
            groups = [Examples.of(data, vocabulary, cls, action) for action in data.moments]
            slots = (*table.refs(SUBJECT), EXISTENCE)
            changing += [(slot, groups) for slot in slots if any(e.changed(slot).any() for e in groups)]
    heading_of = headings(data, changing)
    ledgers, cases = [], []
    for whole, groups in changing:
        for examples, slot, options in _in_whole_or_in_parts(whole, groups, heading_of):
            changed = examples.changed(slot)
            company = frozenset(o.effect for o in options if o.explains.bit_count() > 1 + changed.sum() / 20)
            ledger = Ledger(examples, slot, changed, np.zeros(len(changed), np.int64), ~changed, company)
            ledgers.append(ledger)
            for effect, step, length, _ in options:
                verdict = examples.verdict(slot, effect, step)
                cases.append(Case(ledger, effect, step, heading_of[examples.action], length, verdict))
                ledger.claims += cases[-1].happened
    return ledgers, cases


def _in_whole_or_in_parts(
    whole: Ref, groups: Sequence[Examples], heading_of: dict[str, Numbers]
) -> list[tuple[Examples, Ref, list[Option]]]:
    """The effects on a vector, or those on each of its components if they are fewer, as when a walker also falls."""
    known: dict[Effect, None] = {}

    def chosen(slot: Ref) -> Iterator[tuple[Examples, Ref, list[Option]]]:
        for examples in sorted(groups, key=lambda examples: -np.count_nonzero(examples.changed(slot))):
            if options := choose_effects(examples, slot, heading_of[examples.action], known):
                known.update((option.effect, None) for option in options)
                yield examples, slot, options

    def common(found: Sequence[tuple[Examples, Ref, list[Option]]]) -> int:
        shares = (o.explains.bit_count() / int(e.changed(s).sum()) for e, s, options in found for o in options)
        return sum(share > 0.02 for share in shares)

    def slanted(examples: Examples) -> bool:
        moved = np.sum([examples.changed(whole.component(index)) for index in range(whole.size)], axis=0)
        return bool(np.count_nonzero(moved > 1) > np.count_nonzero(moved) / 20)

    together = [*chosen(whole)]
    if whole.size == 1 or not any(len(options) > 2 and slanted(examples) for examples, _, options in together):
        return together
    apart = [found for index in range(whole.size) for found in chosen(whole.component(index))]
    return min(together, apart, key=common)


def as_settings(family: Sequence[Case]) -> list[list[Case]]:
    """If the family toggles between 0 and 1, the family that sets 1 and the family that sets 0."""
    slot = family[0].ledger.slot
    if family[0].effect != Effect(slot, Term(((-1, slot),), (1,))):
        return []
    values = [case.ledger.examples.trials.keys(slot) for case in family]
    if any(((old != 0) & (old != 1)).any() for old in values):
        return []
    settings = [
        [case._replace(effect=effect, verdict=case.ledger.examples.verdict(slot, effect, case.step)) for case in family]
        for effect in (Effect(slot, Term((), (value,))) for value in (1, 0))
    ]
    return [seen for cases in settings if (seen := [case for case in cases if case.happened.any()])]


def families(cases: Sequence[Case]) -> list[list[Case]]:
    """Cases with one effect that happen about as often, the family with the most evidence first."""
    alike: dict[tuple[object, ...], list[Case]] = {}
    for case in cases:
        examples = case.ledger.examples
        alike.setdefault((examples.cls, case.ledger.slot, case.effect, examples.trials.parameters), []).append(case)
    found = [family for group in alike.values() for family in _by_rate(group)]
    return sorted(found, key=lambda family: -sum(len(case.transitions(case.happened)) for case in family))


def _by_rate(cases: Sequence[Case]) -> Iterator[list[Case]]:
    """Parts the cases that are much rarer than the rest, such as slips, from those."""
    counts = np.array(
        [[np.count_nonzero(m) for m in (c.happened, c.verdict.applies & ~c.verdict.right)] for c in cases]
    )
    order = np.argsort(counts[:, 0] / counts.sum(axis=1), kind="stable")
    options = []
    for cut in range(1, len(cases)):
        rare, common = counts[order[:cut]].sum(axis=0), counts[order[cut:]].sum(axis=0)
        if 4 * rare[0] / rare.sum() < common[0] / common.sum():
            options.append((counts_length(rare + common) - counts_length(rare) - counts_length(common), cut))
    gain, cut = max(options, default=(0, 0))
    if gain < 6:
        yield list(cases)
    else:
        for part in (order[cut:], order[:cut]):
            yield from _by_rate([cases[n] for n in sorted(part)])
