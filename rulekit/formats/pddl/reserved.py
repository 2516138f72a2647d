"""The names that start with `rk-`. Each has a fixed meaning, so that a domain can be read without a problem."""

import re

PREFIX = "rk-"

INT = "rk-int"
"""The type of the objects `n0`, `n1`, and `m1` for -1."""
SYMBOL = "rk-symbol"
BOOL = "rk-bool"
"""The type of `rk-true` and `rk-false`."""
TRUTH = {True: "rk-true", False: "rk-false"}

PLUS = re.compile(r"rk-plus(\d{1,10})")
"""`(rk-plus3 ?a ?b)`: b = a + 3."""
SUM = "rk-sum"
"""`(rk-sum ?a ?b ?c)`: c = a + b."""
LESS = "rk-less"
TABLES = {"*": "rk-times", "div": "rk-div", "mod": "rk-mod"}
"""`(rk-times ?a ?b ?c)`: c = a * b."""
VALUE = "rk-value"
"""The function that gives the number of an `rk-int` object, where attributes are numeric fluents."""

REACHED = "rk-reached"
"""Marks each integer that an effect has stored. The goal forbids those at the edge of the tables."""
OUTSIDE = "rk-outside"
"""Holds of the integers at that edge. PPDDL forbids them in preconditions, as marks would multiply its states."""
OVERFLOW = "rk-overflow"
"""Set by a `create` that finds no spare. The goal forbids it."""
NOISE = "rk-noise"
"""Set by a `noise` outcome. The goal forbids it."""
DELETED = "rk-deleted"
SPARE = "rk-spare"
"""`(rk-spare1 ?x ?new)`: the first `create` of the domain, when it next happens for x, brings `?new` to life."""
AFTER = "rk-after"
"""Orders the spares of one chain."""
OVER = "rk-over"
"""Set by `end`. No action applies after it."""
NONE, UNSET = "rk-none-", "rk-unset-"
"""`(rk-none-job-due ?j)`: the attribute `job-due` has no value. The second is the same for a function."""
DECIMAL = "rk-decimal-"
"""`(rk-decimal-price)` is only declared, and says that the fluent `price` is a `number`."""
OWES, PAY = "rk-owes", "rk-pay"
"""`(rk-owes1 ?x)` is a cost, which the action `rk-pay1` pays."""
IN_DEBT, SETTLE = "rk-in-debt", "rk-settle"
"""No other action applies until all is paid, and the action `rk-settle` has found that so."""
NEVER = "rk-never"
"""False, in a form that STRIPS planners read."""
ENDLESS = "rk-endless"
"""False. `(imply ENDING (rk-endless))` in every precondition is `ends when ENDING`, as is its form with `or`."""

COST, REWARD, TIME = "total-cost", "reward", "total-time"
"""PDDL's own names for what a plan has cost, what it has earned, and how long it is."""

ROOT_CLASS = "anything"
"""What PDDL's type `object` is called in a model."""

NAMELESS = "model"
"""The name of the domain of a model that has none."""

NUMBER = re.compile(r"([nm])(\d{1,10})")


def is_bookkeeping(action: str) -> bool:
    """Whether a step of a plan only pays a cost, and so is no action of the model."""
    return bool(re.fullmatch(rf"{PAY}\d+|{SETTLE}", action.lower()))


def spare(cls: str, serial: int) -> str:
    return f"spare-{cls}{serial}"


def is_spare(word: str) -> bool:
    return word.lower().startswith("spare-")


def plus(step: int) -> str:
    return f"rk-plus{step}"


def number(value: int) -> str:
    return f"m{-value}" if value < 0 else f"n{value}"


def value_of(word: str) -> int | None:
    """The integer that an object such as `n3` stands for."""
    found = NUMBER.fullmatch(word)
    return (-1 if found[1] == "m" else 1) * int(found[2]) if found else None
