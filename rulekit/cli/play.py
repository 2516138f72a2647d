"""`rulekit play`."""

import sys

from rulekit.cli.options import Goal, ModelArgument, Seed, TaskArgument


def play(model: ModelArgument, task: TaskArgument, goal: Goal = None, seed: Seed = 0) -> None:
    """Step through a model from the keyboard, beside the true world, while you edit its file.

    Without a terminal, it reads an action or `undo` from each line of standard input.
    """
    from rulekit.api import workbench
    from rulekit.cli.play_screen import Screen

    screen = Screen(workbench.play(model, task, goal=goal, seed=seed), model)
    if sys.stdin.isatty() and sys.stdout.isatty():
        screen.run()
    else:
        screen.follow(sys.stdin)
