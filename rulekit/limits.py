"""Sizes past which input is refused. All are far above real use; docs/formats.md lists them."""

NESTING = 100
"""Brackets and operators inside one another, in any file; also classes that extend one another."""

MODEL_BYTES = 4 * 2**20
"""A rule file, or a PDDL or NID domain."""

TEXT_BYTES = 64 * 2**20
"""Any other file that is read whole: a task, a PDDL problem, a trajectory."""

PDDL_WORDS = 600_000
"""The names, comments and pairs of parentheses in a PDDL domain or problem."""

NID_RULES = 1_000
"""The rules of one NID action, each of which must be compared with all others."""

DRAWN_OBJECTS = 250_000
"""The objects of a drawn level, or of a frame."""

FRAME_CELLS = 65_536
"""The cells of a frame."""

FRAME_KINDS = 255
"""The kinds of a legend or an array."""

LINE_BYTES = 32 * 2**20
"""One line of a streamed file."""

STREAM_BYTES = 64 * 2**30
"""A streamed file, once decompressed."""

EMPTY_LINES = 2_000_000
"""Empty lines in a row, which compress to almost nothing."""

TABLE_BYTES = 2**30
"""A log or another table, once decompressed. It is held in memory."""

TABLE_COLUMNS = 16_384
"""As in a spreadsheet."""

TABLE_CELLS = 100_000_000
"""Rows times columns. Empty cells take almost no room in a file, but as much as any other in memory."""

INTEGER = 2**31 - 1
"""The size of an integer in a state or an action, and of any number in a PDDL or NID file."""

CONSTANT = 2**63 - 1
"""The size of a number in a rule file. A learned rule may hold a difference, a sum or a product of integers."""

DECIMALS = 400
"""The digits after a decimal point."""

NUMBER_BITS = 4_096
"""The numerator or denominator of a product that an effect stores, which could otherwise double in every step."""

LINE_CELLS = 1_000
"""The cells that `first` looks at. If the condition holds at none of them, it has no value."""

RANGE_VALUES = 100_000
"""The integers of a range in a quantifier."""

CREATED_OBJECTS = 250_000
"""The objects that one step creates, in all its outcomes."""

STAGES = 100
"""The highest stage of a rule."""

VECTOR_SIZE = 1_000
"""The components of a vector."""

FORMULA_NODES = 100_000
"""One formula, once its definitions are written out; also the words and signs of one statement."""

NORMAL_FORM_CLAUSES = 10_000
"""The cases into which an import or an export may split one formula, effect or action."""

PLAN_STEPS = 1_000_000
"""The steps of a plan file, and its lines."""

SPARE_OBJECTS = 10_000
"""The objects that an exported problem holds in reserve for `create`."""

JOINT_OUTCOMES = 100_000
"""The joint outcomes of random rules that touch the same attribute or fact in one step; the options of a
`choose`."""
