"""Questions about all states at once, answered by the SMT solver Z3.

`universe` declares what a state is, `encoding` and `step` translate a model's conditions and effects, and
`solver` finds a state that meets a formula or proves that there is none. Formulas are SMT-LIB text, which
is many times quicker to build than Z3's objects. No name from a model gets into that text: all are numbered.
"""
