"""Induction from frames, in which nothing says which object became which.

The search, its pool of literals and its lengths are the engine's. What differs is how the targets are found.

1. `grids` holds the frames as one array, and `cells` evaluates conditions on it.
2. `kinds` finds the sets of kinds worth naming, and `grammar` the literals about them.
3. `events` reads each difference between frames in every way that `matching` allows: a move, or a deletion and a
   creation.
4. `fitting` finds a decision list for each, and `stages` keeps those that describe the frames most briefly. A `stage`
   knows the frames that its rules lead to, so that the next one explains only what is left.
   `blocking` keeps a move from going where it never went.
5. `payoffs` finds endings and rewards.
6. `writing` turns the lists into rules.

`motion` finds the kinds that wrap round the grid, return to one cell or follow another. Where frames hide something,
`hidden` proposes the attributes of `memory`, from `timers` and `headings`, and `upkeep` writes the rules of those that
lists ask for.
"""
