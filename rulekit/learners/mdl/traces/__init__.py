"""What is particular to traces of actions in states with facts: signatures, wrong records and `requires`.

All rules come from the engine. `layer` says what happens before and after it.
"""
