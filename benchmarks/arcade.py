"""MinAtar: the returns of rules learned from 20,000 steps, beside those of Stable-Baselines3's PPO.

usage: arcade.py [--games GAME...] [--agents AGENT...] [--sticky P...] [--seeds N] [--out FOLDER]

It needs the packages `minatar` and `stable-baselines3`. Finished rows and learned rules are kept in the folder, so a
second run only adds what is missing. An agent learns in one environment and plays in another, with other seeds.
"""

import argparse
import json
import statistics
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import minatar.gym
from recordings import doors

import rulekit

LONGEST = {"Breakout": 1000, "Freeway": 2500, "SpaceInvaders": 1000, "Asterix": 1000, "Seaquest": 1000}
AGENTS = {"rulekit": 20_000, "ppo": 20_000, "ppo-10x": 200_000}


def make(game, sticky):
    if f"MinAtar/{game}-v1" not in gymnasium.registry:
        minatar.gym.register_envs()
    return gymnasium.make(f"MinAtar/{game}-v1", sticky_action_prob=sticky, max_episode_steps=LONGEST[game])


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def by_rules(game, sticky, steps, seed, arena, path):
    model, learning = timed(rulekit.learn, rulekit.GymWorld(make(game, sticky)), steps=steps, seed=seed)
    path.write_text(str(model))
    world = rulekit.GymWorld(arena)
    _, playing = timed(rulekit.run, world, model, episodes=3, max_steps=LONGEST[game], seed=seed + 1000)
    return {"rules": len(model.rules), "learning": learning, "playing": playing}


def by_ppo(game, sticky, steps, seed, arena, path):
    """Its default network, on eight environments with short rollouts, as is usual for arcade games."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    def play():
        for episode in range(10):
            (observation, _), over = arena.reset(seed=seed + 1000 + episode), False
            while not over:
                observation, _, *endings, _ = arena.step(int(agent.predict(observation)[0]))
                over = any(endings)

    torch.set_num_threads(1)
    school = make_vec_env(lambda: make(game, sticky), 8, seed=seed)
    settings = {"n_steps": 125, "batch_size": 250, "n_epochs": 4, "learning_rate": 1e-3, "ent_coef": 0.01}
    agent = PPO("MlpPolicy", school, seed=seed, device="cpu", **settings)
    return {"learning": timed(agent.learn, steps)[1], "playing": timed(play)[1]}


def measured(game, sticky, agent, seed, folder):
    arena = gymnasium.wrappers.RecordEpisodeStatistics(make(game, sticky))
    play = by_rules if agent == "rulekit" else by_ppo
    row = play(game, sticky, AGENTS[agent], seed, arena, folder / f"{game}-{sticky:g}-{seed}.rules")
    return {"returns": [*map(float, arena.return_queue)], **row}


def shown(game, sticky, agent, seed, row, unit):
    ratio = f"{row['learning'] / unit:.0f}"
    cells = game, f"{sticky:g}", agent, f"{AGENTS[agent]:,}", seed, f"{statistics.mean(row['returns']):.1f}"
    cells += row.get("rules", ""), f"{row['learning']:.0f}", ratio, f"{row['playing']:.0f}"
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", nargs="+", default=[*LONGEST], choices=LONGEST)
    parser.add_argument("--agents", nargs="+", default=[*AGENTS], choices=AGENTS)
    parser.add_argument("--sticky", nargs="+", type=float, default=[0.0, 0.1], help="how likely an action is to stick")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("results/arcade"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        unit = doors(folder)
    print("| Game | Sticky | Agent | Steps | Seed | Return | Rules | Learning, CPU s | x doors | Playing, CPU s |")
    print("|---" * 10 + "|")
    for seed, sticky, game, agent in product(range(options.seeds), options.sticky, options.games, options.agents):
        path = options.out / f"{game}-{sticky:g}-{agent}-{seed}.json"
        if not path.exists():
            path.write_text(json.dumps(measured(game, sticky, agent, seed, options.out)))
        print(shown(game, sticky, agent, seed, json.loads(path.read_text()), unit), flush=True)


if __name__ == "__main__":
    main()
