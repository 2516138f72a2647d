"""CPU seconds of `check` and `diff` on large models, beside the time that it takes to load them.

usage: python benchmarks/workbench.py [RULES...]
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import rulekit
from rulekit.formats.rules import parse_model

HEAD = "rulekit 1\nclass bot(at: int[2], mode: int)\nclass wall(at: int[2])\n"
RULE = """rule a{action} for b: bot
  if b.mode = {n} and not exists w: wall (w.at = b.at + ({step}, 0))
  then b.mode := {after}, b.at += ({step}, 0)
"""


def text(rules: int, actions: int) -> str:
    """A machine whose rules all write the same attributes, so that any two of one action might conflict."""
    written = (RULE.format(action=n % actions, n=n, step=n % 7 + 1, after=(n * 37 + 1) % rules) for n in range(rules))
    return HEAD + "".join(f"action a{n}\n" for n in range(actions)) + "".join(written)


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main() -> None:
    print("rules  actions   load  check  diff (reworded)  diff (one edit)")
    for rules in map(int, sys.argv[1:] or ["100", "1000"]):
        for actions in (rules // 10, 1):
            source = text(rules, actions)
            model, load = timed(parse_model, source, "a.rules")
            reworded = parse_model(source.replace("w.at = b.at +", "w.at - b.at ="), "b.rules")
            edited = parse_model(source.replace("b.mode = 7 ", "b.mode = 7 and b.at[1] != 99 "), "c.rules")
            flaws, check = timed(rulekit.check, model)
            same, equal = timed(rulekit.diff, model, reworded)
            other, unequal = timed(rulekit.diff, model, edited)
            assert not flaws and same.equal and not other.equal
            verdict = "proved" if same.proved else "searched"
            print(
                f"{rules:5} {actions:8} {load:6.1f} {check:6.1f} {equal:7.1f} {verdict:8} {unequal:16.1f}", flush=True
            )


if __name__ == "__main__":
    main()
