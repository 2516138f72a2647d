"""Learn in a Gymnasium environment, with and without exploring, and act on the rules in a larger one.

usage: outside_worlds.py [--seeds N] [--episodes N] [--random] [CASE...]
"""

import argparse
import time

import rulekit
from rulekit.worlds.catalog import make_world

CASES = {
    "doorkey": ("gym:MiniGrid-DoorKey-6x6-v0", 5000, "gym:MiniGrid-DoorKey-16x16-v0"),
    "lava": ("gym:MiniGrid-LavaCrossingS9N1-v0", 1000, "gym:MiniGrid-LavaCrossingS11N5-v0"),
    "taxi": ("gym:Taxi-v4", 2000, "gym:Taxi-v4"),
    "cliff": ("gym:CliffWalking-v1", 1000, "gym:CliffWalking-v1"),
    "lake": ("gym:FrozenLake-v1", 5000, "gym:FrozenLake8x8-v1"),
}


def table_gap(model, spec):
    """The largest difference between a predicted probability and the one in the environment's own table."""
    world = make_world(spec)
    episode = world.start(0)
    env, (agent,) = world.env.unwrapped, episode.state.group("agent")
    states = [episode.state.updated([agent.updated(pos=divmod(n, env.ncol)[::-1])]) for n in env.P]
    return max(
        abs(model.predict(states[n], action).probability(after) - sum(p for p, to, *_ in row if to == m))
        for n, rows in env.P.items()
        if env.desc.flat[n] not in b"GH"
        for action, row in zip(episode.actions(), rows.values())
        for m, after in enumerate(states)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--random", action="store_true", help="play at random instead of exploring")
    options = parser.parse_args()
    for case in options.cases:
        small, steps, large = CASES[case]
        for seed in range(options.seeds):
            start = time.process_time()
            model = rulekit.learn(small, steps=steps, seed=seed, explore=not options.random)
            figures = [f"{len(model.rules)} rules from {steps} steps in {time.process_time() - start:.1f} CPU s"]
            run = rulekit.run(large, model, episodes=options.episodes, seed=10_000)
            surprises = sum(len(attempt.surprises) for attempt in run.attempts)
            figures.append(f"solved {run.solved} of {run.episodes} with {surprises} surprises")
            if case == "lake":
                figures.append(f"table gap {table_gap(model, small):.4f}, on 8x8 {table_gap(model, large):.4f}")
            print(f"{case} seed {seed}: {'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
