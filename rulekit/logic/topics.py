"""The statements that say what a theory does, and the topics by which it can be judged piece by piece."""

from rulekit.logic.rules import Definition, Ending, Rule, Theory
from rulekit.logic.schema import ActionType

Statement = ActionType | Definition | Rule | Ending

Topic = str | None
"""The name of an action, or `ENDINGS`."""
ENDINGS: Topic = None


def statements_of(theory: Theory) -> tuple[Statement, ...]:
    return *theory.schema.actions, *theory.definitions, *theory.rules, *theory.endings


def concerns(statement: Statement, topic: Topic) -> bool:
    match statement:
        case Rule():
            return topic is not None and statement.trigger(topic) is not None
        case ActionType(name):
            return name == topic
    return isinstance(statement, Ending) and topic is ENDINGS
