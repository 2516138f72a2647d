"""The settings that several modules share. Lengths are in nats, and each production has its own prices."""

# Lengths

CLAUSE = 1.5
"""One more line in a decision list, besides its literals."""
REUSE = 1.5
"""A literal that the model has paid for elsewhere: it only has to be pointed at."""
CHANCE = 6.0
"""An entry that is left to chance. Most worlds have none, so a condition that explains one or two cases is believed."""
OBVIOUS = 10.0
"""Beside so short a list for rewards or endings, a long search cannot pay."""
NOISE = 3.0
"""Saying that anything may happen, besides spelling out each time what did."""
EVIDENCE = 12.0
"""What two draws must share, before it is worth asking whether they are one."""

# Sizes that bound the time and the memory of a fit

EXAMPLES = 24_000
"""The rows of one target. More would only sharpen probabilities in their third digit."""
JOIN_ROWS = 600_000
"""The bindings inside one query."""
SAMPLE = 128
"""The changes on which terms are tried as effects."""
EFFECTS = 14
"""The candidate effects of one target: enough for the eight neighbours of a cell, and a few more."""
REFERENCES = 12
"""The deictic references that a scope starts with."""
CUTS = 12
"""The thresholds that a number starts with. Those between the best ones are added later."""
LINE_CELLS = 100
"""How far the engine follows a line."""

# The search

BEAM = 3
"""The first literals from which a clause is grown."""
LOOK_AHEAD = 3
"""The literals that are added to a clause before giving up on it."""
FIRST_CLAUSES = 4
"""A list may grow by so many clauses in each round, so that it does not list cases while a better literal waits."""
CLAUSES = 16
"""The most clauses of one list."""
SCREENED = 300
"""The literals whose worth is estimated: half are the cheapest, and half the best correlated with the outcomes."""
REFINED = 6
"""The most promising literals that are refined in each round; as many again of the cheapest are."""
LITERALS_PER_NAT = 60
"""A long description may hide a short one. So many literals are tried for each nat that could be saved,"""
LITERALS = 20_000
"""up to so many."""
EFFORT_ROWS = 8_000
"""A literal counts once more for each so many rows."""
WORK = 900
"""The times that one search may rank the literals; a quarter of that for very few examples."""
KINDS = 6
"""A ranking counts once more for each so many kinds of example."""
PATIENCE = 3
"""The rounds without a shorter description after which the search stops, while something is left to chance."""
HARD = 300.0
"""A list above this length is mostly chance, and starting again would only take as long again."""
SHORT = 26.0
"""An exact list below this length is hardly a list of cases, so only a few literals are refined for it."""
