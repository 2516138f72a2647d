"""Says where a model falls short, and why."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulekit.errors import counted
from rulekit.learners.mdl.conditions.guards import FEATURES
from rulekit.learners.mdl.drafting.draws import sure
from rulekit.learners.mdl.effects.cases import Ledger
from rulekit.learners.mdl.effects.examples import EXISTENCE
from rulekit.learners.mdl.laws.enacting import Findings, Law
from rulekit.learners.mdl.observations.data import Data, Ints, Mask

FEW = 5
"""So few exceptions may just be too few to show their cause."""
MOST = 4
"""The most remarks about attributes."""


def shortfalls(data: Data, findings: Findings) -> list[str]:
    """A sentence for each attribute that the rules do not always get right, the worst first."""
    flawed: dict[tuple[str, bool], list[tuple[Ledger, Mask]]] = {}
    for ledger in findings.ledgers:
        wrong = ledger.strays
        for law in _laws_of(ledger, findings.laws):
            wrong = wrong | (law.fires & ~law.case.verdict.right)
        if wrong.any():
            by_chance = not all(sure(law, findings.noise > 0) for law in _laws_of(ledger, findings.laws))
            flawed.setdefault((_subject(ledger), by_chance), []).append((ledger, wrong))
    worst = sorted(flawed.items(), key=lambda item: -sum(np.count_nonzero(wrong) for _, wrong in item[1]))
    found = [_remark(data, subject, by_chance, flaws) for (subject, by_chance), flaws in worst[:MOST]]
    found += [f"The rules also fall short in {counted(len(worst) - MOST, 'more place')}."] * (len(worst) > MOST)
    if findings.noise:
        found.append(f"In all, {findings.noise:.1%} of the transitions fit no rule, and are taken for stray records.")
    return [*found, *_about_endings(findings)]


def _laws_of(ledger: Ledger, laws: Sequence[Law]) -> Iterator[Law]:
    return (law for law in laws if law.case.ledger is ledger)


def _subject(ledger: Ledger) -> str:
    cls, slot = ledger.examples.cls, ledger.slot
    return f"the deletion of a {cls}" if slot == EXISTENCE else f"{cls}.{slot.attribute}"


def _remark(data: Data, subject: str, by_chance: bool, flaws: Sequence[tuple[Ledger, Mask]]) -> str:
    actions = sorted({ledger.examples.action for ledger, _ in flaws})
    named = ", ".join(actions[:4]) + (f" and {len(actions) - 4} more" if len(actions) > 4 else "")
    times = np.unique(np.concatenate([ledger.examples.trials.moments[wrong] for ledger, wrong in flaws]))
    total = sum(len(data.moments[action]) for action in actions)
    what = "is left to chance" if by_chance else f"is wrong in {len(times):,} of {counted(total, 'transition')}"
    remedy = "add an attribute or a definition (--signature) that holds the cause"
    if _contradicted(data, flaws):
        why = (
            "The same state and action had different results, so this is chance, noise or a hidden attribute: "
            "more data will only sharpen the probabilities."
        )
    elif len(times) <= FEW * len(actions):
        why = "The exceptions are too few to show their cause: more data is likely to help."
    elif by_chance:
        why = f"No condition that the learner can state tells the outcomes apart. If they are not random, {remedy}."
    else:
        why = (
            "No rule that the learner can state accounts for them, so more of the same data is unlikely to help. "
            f"Unless they are stray records, {remedy}."
        )
    limited = any(ledger.limited for ledger, _ in flaws)
    limit = f" The search met its limit, of effort or of {FEATURES:,} conditions, and may have missed a rule."
    return f"After {named}, {subject} {what}. {why}{limit * limited}"


def _contradicted(data: Data, flaws: Sequence[tuple[Ledger, Mask]]) -> bool:
    """Whether one object, in equal states and under one action, came out in two ways."""
    states = _fingerprints(data)
    for ledger, _ in flaws:
        examples, moments = ledger.examples, ledger.examples.trials.moments
        before = np.column_stack([states[moments // 2], data.action[moments // 2], examples.trials.keys(EXISTENCE)])
        after = np.column_stack([before, examples.alive, examples.after(ledger.slot) * examples.alive[:, None]])
        if len(np.unique(after, axis=0)) > len(np.unique(before, axis=0)):
            return True
    return False


def _fingerprints(data: Data) -> Ints:
    """A hash of each transition's first state."""
    total = np.zeros(data.size, np.int64)
    for n, table in enumerate(data.tables.values()):
        hashes = np.full(len(table.columns[""]), n, np.int64)
        for column in np.hstack([*table.columns.values()]).T:
            hashes = (hashes + column) * 0x5851F42D4C957F2D
            hashes ^= hashes >> 29
        sums = np.append(0, hashes.cumsum())
        total += sums[table.stop[::2]] - sums[table.start[::2]]
    return total


def _about_endings(findings: Findings) -> Iterator[str]:
    if (ending := findings.ending) and ending.errors:
        help = "more data is likely to help" if ending.errors <= FEW else "the state alone may not tell them"
        missed = f"misses {ending.misses:,} of {counted(ending.misses + ending.hits, 'ending')}"
        yield f"`ends when` {missed} and holds in {counted(ending.failures, 'other state')}; {help}."
