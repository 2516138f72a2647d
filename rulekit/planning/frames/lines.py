"""`first` on columns: looking along many lines at once, and no further than the answer can change."""

from functools import cache, partial
from itertools import chain
from math import inf, prod

import numpy as np

from rulekit import limits
from rulekit.logic import formulas as f
from rulekit.logic.nodes import Node, children, walk
from rulekit.logic.substitution import free_variables
from rulekit.planning.budget import Budget
from rulekit.planning.frames.batches import Parts, Rows, Term, Test
from rulekit.planning.frames.joins import cells_tested
from rulekit.planning.frames.layout import Mask


def line_term(first: f.First, start: Term, step: Term, holds: Test, budget: Budget) -> Term:
    name, free, reach = first.variables[0].name, free_variables(first.body), cache(partial(_reach, first))
    remembers = any(isinstance(node, f.Attr) and node.name not in ("position", "size") for node in walk(first))
    on_grid = _seeks_an_object(first)

    def end(rows: Rows) -> tuple[Parts, Mask]:
        (cell, has_start), (stride, has_step), layout = start(rows), step(rows), rows.batch.layout
        cell, stride = tuple(np.array(rows.column(part)) for part in cell), tuple(map(rows.column, stride))
        found, waiting = np.zeros(len(rows), bool), np.flatnonzero(rows.column(has_start & has_step))
        rows = Rows(rows.batch, rows.frame, {n: parts for n, parts in rows.columns.items() if n in free} | {name: cell})
        for _ in budget.timed(range(reach(_largest(rows, remembers)))):
            if not len(waiting):
                break
            found[waiting] = met = holds(rows.take(waiting))
            waiting = waiting[~met]
            for part, by, size in zip(cell, stride, (layout.width, layout.height)) if on_grid else ():
                place, way = part[waiting], by[waiting]
                waiting = waiting[((place > 0) | (way >= 0)) & ((place < size) | (way <= 0))]
            for part, by in zip(cell, stride):
                part[waiting] += by[waiting]
        return cell, found

    return end


def _seeks_an_object(first: f.First) -> bool:
    """Whether it only asks for one in the cell itself, so that a line that has left the grid finds nothing."""
    match first.body:
        case f.Exists((variable,), body) if variable.classes:
            return cells_tested(variable, body) == [f.Var(first.variables[0].name)]
    return False


def _largest(rows: Rows, with_memory: bool) -> int:
    numbers, layout = [*[rows.batch.memory] * with_memory, *chain(*rows.columns.values())], rows.batch.layout
    return int(max(layout.width, layout.height, *(abs(part).max(initial=0) for part in numbers)))


def _reach(first: f.First, largest: int) -> int:
    """How many cells to try, if no number that the line starts with is larger than this.

    A comparison of sums and products stays as it is once the steps outweigh its terms.
    """
    cell = first.variables[0].name
    options = {part.name: part.among for part in walk(first.body) if isinstance(part, f.Variable) and part.among}

    def size(term: Node) -> float:
        match term:
            case f.Const(int() | tuple() as value):
                return int(np.abs(value).max())
            case f.Var(name) if name in options:
                return size(options[name])
            case f.Var() | f.Attr():
                return largest
            case f.Add() | f.Sub() | f.Neg():
                return sum(map(size, term.operands))
            case f.Operation("*", operands):
                return prod(max(size(operand), 1) for operand in operands)
            case f.Index() | f.Vector() | f.Options() | f.Range():
                return max(map(size, children(term)))
        return inf

    def farthest(test: Node) -> float:
        match test:
            case f.Compare() | f.In() if cell in free_variables(test):
                return sum(map(size, children(test)))
            case f.Call() | f.Variable() if cell in free_variables(test):
                return inf
        return 0

    return int(min(max(map(farthest, walk(first.body))) + 2, limits.LINE_CELLS))
