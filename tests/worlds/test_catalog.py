import pytest

from rulekit.errors import RulekitError
from rulekit.worlds.catalog import make_world, names_a_world
from rulekit.worlds.doors import Doors


@pytest.mark.parametrize("spec", ["doors:size=12,doors=14,colors=1", " Doors : Size = 12, colors=1, doors=14, "])
def test_parameters_are_read(spec):
    assert make_world(spec) == Doors(size=12, doors=14, colors=1)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("wals", "no world `wals`; choose from walls, doors, .*gym:ENV_ID"),
        ("doors:width=9", "no parameter `width`; choose from steps, size, doors, colors"),
        ("walls:size", "write NAME=VALUE"),
        ("walls:size=8,SIZE=9", "given twice"),
        ("walls:size=big", "`size` must be a whole number, not `big`"),
        ("walls:size=8.5", "must be a whole number"),
        ("walls:size=true", "must be a whole number"),
        ("walls:size=100000", "`size` must be from 5 to 512"),
        ("walls:steps=0", "`steps` must be from 1"),
        ("doors:doors=14", "from 0 to 13 at size 8"),
        ("fish:fish=27", "from 1 to 26 at size 8"),
        ("paths:n=100,cells=100000", "in 100 dimensions"),
        ("complex:n=5", "from 0 to 4"),
        ("gym:", "needs the id"),
        ("gym:FrozenLak-v1", "Did you mean: `FrozenLake`"),
        ("gym:FrozenLake-v1:map_name=9x9", "cannot make FrozenLake-v1, map_name=9x9"),
        ("gym:FrozenLake-v1:slippery=false", "unexpected keyword argument 'slippery'"),
        ("gym:Pendulum-v1", "need `Discrete`"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(RulekitError, match=message):
        make_world(spec)


def test_worlds_are_told_from_paths():
    assert all(map(names_a_world, ["walls", "doors:nonsense", "gym:Taxi-v4"]))
    assert not any(map(names_a_world, ["walls.jsonl", "logs/walls", "gym", r"C:\walls.csv"]))
