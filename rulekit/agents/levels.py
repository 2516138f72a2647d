"""The levels that an environment starts from, with objects that keep their places in its observations."""

from collections.abc import Callable
from dataclasses import replace

from rulekit.logic.schema import Schema
from rulekit.runtime.fresh import with_ids
from rulekit.runtime.memory import completed
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Task

_SAMPLES, _MOST_OBJECTS = 200, 20_000
"""So many levels show what the others may hold, or as many as have so many objects."""
_TRIES = 100


class Levels:
    """One task, or that of each seed. Ids that are numbers and differ between levels become `door1` and so on."""

    def __init__(self, schema: Schema, first: Task, of_seed: Callable[[int], Task] | None) -> None:
        self._schema, self._of_seed = schema, of_seed
        count = 0 if first.state.is_frame else min(_SAMPLES, _MOST_OBJECTS // (len(first.state.objects) or 1))
        tasks = [first, *(map(of_seed, range(1, count)) if of_seed else ())]
        classes = {cls for task in tasks for cls in task.state.groups}
        self._renamed = {c for c in classes if len({frozenset(task.state.group(c).by_id) for task in tasks}) > 1}
        self.samples = [*map(self._standard, tasks)]
        self.everything = self.samples[0].state
        """With each object of any sample."""
        for task in self.samples[1:]:
            self.everything = self.everything.updated(t for t in task.state.objects if not self.everything.find(t.id))

    def drawn(self, seed: int, observable: Callable[[State], bool]) -> Task:
        """The level of this seed, or of the next for which observations have room."""
        for task in map(self._standard, map(self._of_seed, range(seed, seed + _TRIES))) if self._of_seed else ():
            known = task.state.is_frame or all(self.everything.find(thing.id) for thing in task.state.objects)
            if known and observable(task.state):
                return task
        return self.samples[0]

    def _standard(self, task: Task) -> Task:
        numbered = ((cls, [id for id in task.state.group(cls).by_id if isinstance(id, int)]) for cls in self._renamed)
        ids: dict[Id, Id] = {id: f"{cls}{n}" for cls, own in numbered for n, id in enumerate(sorted(own), 1)}
        return replace(task, state=completed(with_ids(task.state, ids, self._schema), self._schema))
