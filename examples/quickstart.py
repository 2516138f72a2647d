"""Learn the rules of a world, plan with them in a larger level, and export them as PDDL."""

import rulekit

model = rulekit.learn("walls", seed=0)
print(model)
print(rulekit.evaluate(model, "walls:size=32", steps=200))

plan = rulekit.plan(model, "walls:size=16")
print(plan, *plan.actions)

rulekit.export(model, "pddl", "out", task="walls:size=16")
