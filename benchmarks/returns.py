"""Policies from learned rules, beside the best ones for the true dynamics.

usage: returns.py [--seeds N] [CASE...]

Blackjack and the lake are judged exactly, by dynamic programming. The MiniGrid cases are played.
"""

import argparse
import time
from functools import cache

import rulekit
from rulekit.planning.returns import Maximiser
from rulekit.runtime.plain import as_state
from rulekit.worlds.catalog import make_world

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def with_card(total, soft, card):
    """A hand is soft if an ace in it counts 11."""
    low = total - 10 * soft + card
    return (low + 10, 1) if (soft or card == 1) and low <= 11 else (low, 0)


@cache
def sticking(mine, total, soft):
    if total >= 17:
        return 1 if total > 21 else (mine > total) - (mine < total)
    return sum(p * sticking(mine, *with_card(total, soft, card)) for card, p in CARDS.items())


def blackjack_return(hits):
    """The optimum if there is no policy. An ace with a ten wins unless the dealer has one too."""

    @cache
    def value(total, soft, shown):
        if total > 21:
            return -1
        stick = sticking(total, *with_card(0, 0, shown))
        hit = sum(p * value(*with_card(total, soft, card), shown) for card, p in CARDS.items())
        return max(stick, hit) if hits is None else hit if hits(total, soft, shown) else stick

    def dealt(first, second, shown):
        hand = with_card(*with_card(0, 0, first), second)
        if hand[0] == 21 and not (hits and hits(*hand, shown)):
            return 1 - CARDS.get(11 - shown, 0) * (shown in (1, 10))
        return value(*hand, shown)

    return sum(CARDS[a] * CARDS[b] * CARDS[c] * dealt(a, b, c) for a in CARDS for b in CARDS for c in CARDS)


def blackjack(model, spec):
    def state(total, soft, shown):
        return as_state([{"id": 0, "class": "world", "value_0": total, "value_1": shown, "value_2": soft}])

    _, hit = actions = make_world(spec).start(0).actions()
    agent = Maximiser(model, actions, state(4, 0, 1))
    learned = blackjack_return(lambda *hand: agent.action(state(*hand), 100) == hit)
    return f"expected return {learned:.4f}, at best {blackjack_return(None):.4f}"


def lake(model, spec):
    world = make_world(spec)
    table, start, policy = world.env.unwrapped.P, world.start(0).state, rulekit.plan(model, spec)
    states = [start.updated([start.find(0).updated(pos=divmod(n, 8)[::-1])]) for n in table]
    best = learned = [0] * len(table)

    def worth(row, values):
        return sum(p * (reward if ends else values[after]) for p, after, reward, ends in row)

    for left in range(1, world.step_limit + 1):
        best = [max(worth(row, best) for row in rows.values()) for rows in table.values()]
        chosen = (world.numbers.get(policy.action(state, left), 0) for state in states)
        learned = [worth(rows[action], learned) for rows, action in zip(table.values(), chosen)]
    return f"success rate {learned[0]:.4f}, at best {best[0]:.4f}"


def played(model, spec):
    return str(rulekit.run(spec, model, episodes=10, seed=10_000))


CASES = {
    "blackjack": ("gym:Blackjack-v1", 10_000, blackjack),
    "lake": ("gym:FrozenLake-v1:map_name=8x8", 2_000, lake),
    "obstacles": ("gym:MiniGrid-Dynamic-Obstacles-6x6-v0", 1_000, played),
    "box": ("gym:MiniGrid-ObstructedMaze-1Dlh-v0", 3_000, played),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[*CASES])
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    for case in options.cases:
        spec, steps, judge = CASES[case]
        for seed in range(options.seeds):
            start = time.process_time()
            model = rulekit.learn(spec, steps=steps, seed=seed)
            learned = f"{len(model.rules)} rules from {steps:,} steps in {time.process_time() - start:.0f} CPU s"
            print(f"{case} seed {seed}: {learned}; {judge(model, spec)}", flush=True)


if __name__ == "__main__":
    main()
