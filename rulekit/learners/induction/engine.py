"""From transitions to a model.

1. `changes` finds the parts of the state that change, and the terms that name them.
2. `effects`, `creation`, `rewards`, `arrivals` and `endings` make targets, with the few outcomes that may explain each.
3. `search` finds each target's decision list, from the literals of `grammar`, by the lengths of `outcomes`.
4. `directions`, `following` and `joint` find the structure of chance.
5. `writing` turns the lists into rules.
"""

from collections.abc import Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from rulekit.learners.induction.arrivals import with_arrivals
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.changes import Changes
from rulekit.learners.induction.coordinates import Coordinates
from rulekit.learners.induction.creation import creation_targets
from rulekit.learners.induction.dataset import Dataset
from rulekit.learners.induction.endings import endings
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.following import with_followers
from rulekit.learners.induction.frames.engine import frame_rules
from rulekit.learners.induction.grammar.definitions import closures
from rulekit.learners.induction.joint import with_joint_draws
from rulekit.learners.induction.noise import noise_fits
from rulekit.learners.induction.rewards import reward_fits
from rulekit.learners.induction.scopes import Scopes
from rulekit.learners.induction.slot_fitting import slot_fits
from rulekit.learners.induction.targets import Fit
from rulekit.learners.induction.writing import written
from rulekit.logic.checking import checked
from rulekit.logic.formulas import Expr
from rulekit.logic.prettify import prettified
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition


def induce(vocabulary: Model, transitions: Sequence[Transition], budget: Budget, counterexamples: int = 0) -> Model:
    """The vocabulary, with the rules and endings that describe the transitions most briefly.

    The last transitions are `counterexamples`, which no sample leaves out. When the budget is spent, or at Ctrl-C,
    which marks it as interrupted, the result is the best model so far.
    """
    if are_frames(transitions):
        with threadpool_limits(1):
            model = frame_rules(vocabulary, transitions, budget)
    elif not vocabulary.definitions and (coordinates := Coordinates.of(vocabulary.schema, transitions)):
        model = _rules(*coordinates.joined(vocabulary, transitions), budget, counterexamples)
        model = checked(coordinates.parted(model, vocabulary.schema.classes))
    else:
        model = _rules(vocabulary, transitions, budget, counterexamples)
    return prettified(model, keep=len(vocabulary.definitions))


def are_frames(transitions: Sequence[Transition]) -> bool:
    return bool(transitions) and all(t.state.is_frame and not t.action.arguments for t in transitions)


def _rules(vocabulary: Model, transitions: Sequence[Transition], budget: Budget, counterexamples: int) -> Model:
    extended = replace(vocabulary, definitions=(*vocabulary.definitions, *closures(vocabulary)))
    scopes = Scopes(Dataset(transitions, extended), counterexamples)
    fitting, fits, final = Fitting(scopes, budget), list[Fit](), list[Expr]()
    threads = threadpool_limits(1)  # The matrices are small, and threads would only wait for one another.
    try:
        changes, by_slot = Changes(scopes), []
        noise = [*noise_fits(changes, fitting, lambda slot: slot_fits(slot, fitting))]
        for slot in changes.slots(excused=[action for fit in noise for action in fit.actions]):
            by_slot.append((slot, [*map(fitting.adopt, slot_fits(slot, fitting) if not budget.spent else ())]))
            fits += by_slot[-1][1]
        fits = with_followers(by_slot, fitting, lambda slot: slot_fits(slot, fitting))
        for target in creation_targets(scopes) if not budget.spent else ():
            fits.append(fitting.adopt(fitting.fit(target)))
        if not budget.spent:
            final, ending = endings(fitting)
            fits, rewards = with_arrivals(fits, [slot for slot, _ in by_slot], fitting)
            fits += [*ending, *reward_fits(fitting, rewards)]
        fits = fits if budget.spent else with_joint_draws(fits, noise, fitting)
    except KeyboardInterrupt:
        budget.interrupted = True
    finally:
        threads.restore_original_limits()
    return written(vocabulary, fits, final, scopes)
