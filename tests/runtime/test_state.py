from fractions import Fraction

import pytest

from rulekit import Object, RulekitError, State


def test_a_state_may_be_made_of_plain_data():
    plain = State.of([{"id": "a", "class": "box", "at": [1, 2]}], [["full", "a"]], [["price", "a", 0.1]])
    exact = State.of([Object("a", "box", {"at": (1, 2)})], [("full", "a")], [("price", "a", Fraction(1, 10))])
    assert plain == exact and hash(plain) == hash(exact)


@pytest.mark.parametrize("objects", [[{"at": 1}], {"objects": []}, [3]])
def test_what_is_no_object_is_refused(objects):
    with pytest.raises(RulekitError, match='an object needs an "id" and a "class"'):
        State.of(objects)
