"""The Lark grammars of the rule language, PDDL and NID."""
