"""Distil a network into rules, name what it invented, and plan for a place that training never showed.

In training the yellow ball stays on the left slope, cells 0 to 5. The network finds that yellow behaves as
green does, and so its rules also know what yellow does on the right.
"""

import re
from pathlib import Path

import rulekit

GOAL = 'exists t: thing (t.color = "yellow" and t.position = 9)'

learned = rulekit.learn("incline-agent")
[invented] = re.findall(r'define (\w+).*"yellow"', str(learned))
Path("incline-agent.rules").write_text(re.sub(rf"\b{invented}\b", "rolls", str(learned)), encoding="utf-8")
model = rulekit.load("incline-agent.rules")
print(model)

episode = rulekit.make_world("incline-agent").start(seed=1)
exported = rulekit.export(model, "pddl", "pddl", episode.state, goal=GOAL)
print("Wrote", *exported.files)

plan = rulekit.plan(model, episode.state, GOAL)
print("Plan:", *plan.actions)

for action in plan.actions:
    episode.step(action)
[yellow] = [thing for thing in episode.state.group("thing") if thing["color"] == "yellow"]
print(f"In the simulator, the yellow ball ends at {yellow['position']}.")
