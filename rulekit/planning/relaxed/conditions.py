"""Conditions as vertices of the graph. What cannot change is left to the evaluator, once for each binding."""

from collections.abc import Callable, Iterable, Sequence, Set

from rulekit.logic.dependencies import Feature, reads
from rulekit.logic.formulas import And, Atom, Exists, Expr, Forall, Named, Not, Or, Var, Variable, all_of, conjuncts
from rulekit.logic.miniscoping import narrowed, widened
from rulekit.logic.normalize import nnf
from rulekit.logic.substitution import free_variables
from rulekit.planning.budget import Budget
from rulekit.planning.relaxed.graph import Graph
from rulekit.planning.relaxed.universe import Universe
from rulekit.planning.relevance import optimistic
from rulekit.runtime.evaluator import Binding, Evaluator
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object

Needs = tuple[int, ...] | None
"""The vertices that must all be reached; None for a condition that can never hold."""
Grounder = Callable[[Binding], Needs]


class Clause:
    """Variables and a condition, split into a join that finds candidates and the parts that may change."""

    def __init__(self, variables: Sequence[Variable], condition: Expr, conditions: "Conditions") -> None:
        self.variables = variables
        self.open = [part for part in conjuncts(condition) if not conditions.is_fixed(part)]
        self._real = conditions.universe.real
        tests = (
            part
            if (isinstance(part, Atom) and conditions.is_plain(part)) or part not in self.open
            else optimistic(part, conditions.changing, conditions.model)
            for part in conjuncts(condition)
        )
        self.join = all_of(tests)
        self.versioned = [variable for variable in self.variables if not conditions.is_fixed(variable)]

    def versions(self, binding: Binding) -> list[Object] | None:
        """The versions that the variables stand for; None if two of them are of one object."""
        found: dict[object, Object] = {}
        for variable in self.versioned:
            version = self._real.get(binding[variable.name].id)
            if version and found.setdefault(version.id, version) is not version:
                return None
        return [*found.values()]


class Conditions:
    """Grounders read the universe when they are called, so call them once it is complete."""

    def __init__(
        self,
        model: Model,
        evaluator: Evaluator,
        changing: Set[Feature],
        universe: Universe,
        graph: Graph,
        budget: Budget,
    ) -> None:
        self.model = model
        self.evaluator = evaluator
        self.changing = changing
        self.universe = universe
        self._graph = graph
        self._budget = budget

    def is_fixed(self, node: Expr | Variable) -> bool:
        """Whether the binding alone decides it, in every state."""
        if isinstance(atom := node.body if isinstance(node, Not) else node, Atom) and self.is_plain(atom):
            return Feature("relation", atom.relation) not in self.changing
        return not reads(node, self.model) & self.changing

    def is_plain(self, atom: Atom) -> bool:
        """Whether the binding alone decides which fact it is about."""
        return all(isinstance(term, Var | Named) or self.is_fixed(term) for term in atom.arguments)

    def grounder(self, condition: Expr) -> Grounder:
        """For a condition in negation normal form."""
        if self.is_fixed(condition):
            test = self.evaluator.compile(condition)
            return lambda binding: () if test(self.universe.state, binding) else None
        match condition:
            case Atom() if self.is_plain(condition):
                return self._fact(condition, True)
            case Not(Atom() as atom) if self.is_plain(atom):
                return self._fact(atom, False)
            case And(parts) | Or(parts):
                connect = _all if isinstance(condition, And) else self._any
                grounders = [self.grounder(part) for part in parts]
                return lambda binding: connect(ground(binding) for ground in grounders)
            case Exists(variables, body) if all(variable.classes for variable in variables):
                variables, body = narrowed(*widened(variables, body, self.is_fixed))
                return _remembered(self._exists(Clause(variables, body, self)), condition)
            case Forall(variables, body) if all(variable.classes for variable in variables):
                return _remembered(
                    self._none(Clause(*widened(variables, nnf(body, holds=False), self.is_fixed), self)),
                    condition,
                )
        self._graph.exact = False  # A count, a function, a recursive definition or a range: take it to hold.
        return lambda binding: ()

    def meeting(self, clause: Clause) -> Grounder:
        """What a binding that the clause's join has found still needs."""
        grounders, vertex = [self.grounder(part) for part in clause.open], self._graph.vertex

        def ground(binding: Binding) -> Needs:
            self._budget.check_time()
            if (versions := clause.versions(binding)) is None:
                return None
            return _all([tuple(map(vertex, versions)), *[part(binding) for part in grounders]])

        return ground

    def _fact(self, atom: Atom, wanted: bool) -> Grounder:
        arguments, universe = [self.evaluator.compile(term) for term in atom.arguments], self.universe

        def ground(binding: Binding) -> Needs:
            things = [term(universe.state, binding) for term in arguments]
            fact = (atom.relation, *[thing and universe.true_id(thing.id) for thing in things])
            if fact in universe.items:
                return (self._graph.vertex(fact, wanted),)
            return None if wanted else ()

        return ground

    def _exists(self, clause: Clause) -> Grounder:
        solve, meet = self.evaluator.solver(clause.variables, clause.join), self.meeting(clause)
        return lambda binding: self._any(map(meet, solve(self.universe.state, binding)))

    def _none(self, clause: Clause) -> Grounder:
        """Each binding that might meet the clause must fail it: a version is gone, or a part is false."""
        solve = self.evaluator.solver(clause.variables, clause.join)
        failures = [self.grounder(nnf(part, holds=False)) for part in clause.open]

        def fail(binding: Binding) -> Needs:
            if (versions := clause.versions(binding)) is None:
                return ()
            gone: list[Needs] = [(self._graph.vertex(version, False),) for version in versions]
            return self._any([*gone, *[failure(binding) for failure in failures]])

        return lambda binding: _all(map(fail, solve(self.universe.state, binding)))

    def _any(self, alternatives: Iterable[Needs]) -> Needs:
        options = [option for option in dict.fromkeys(alternatives) if option is not None]
        if () in options:
            return ()
        return (self._graph.choice(options),) if len(options) > 1 else options[0] if options else None


def _all(parts: Iterable[Needs]) -> Needs:
    needs: list[int] = []
    for part in parts:
        if part is None:
            return None
        needs += part
    return tuple(dict.fromkeys(needs))


def _remembered(ground: Grounder, condition: Expr) -> Grounder:
    names = sorted(free_variables(condition))
    known: dict[tuple[object, ...], Needs] = {}

    def recall(binding: Binding) -> Needs:
        key = tuple([binding[name].id for name in names])
        if key not in known:
            known[key] = ground(binding)
        return known[key]

    return recall
