import json

import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl
from rlcourse.core.spaces.as_json import space_from_json, space_to_json
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.spaces.indexing import Indexer

FINITE = [
    spaces.Discrete(3, start=-1),
    spaces.MultiBinary([2, 2]),
    spaces.MultiDiscrete([2, 3], start=[4, -1]),
    spaces.Tuple([spaces.Discrete(2), spaces.Dict([("z", spaces.MultiBinary(2)), ("a", spaces.Discrete(2, start=7))])]),
]


@pytest.mark.parametrize("space", FINITE, ids=str)
def test_every_member_has_its_own_index(space):
    indexer = Indexer(space)
    for index in range(indexer.count):
        assert space.contains(indexer.value(index))
        assert indexer.index(indexer.value(index)) == index


@pytest.mark.parametrize(
    "space", [*FINITE, spaces.Box(-np.inf, np.float32([1, 2])), spaces.Box(0, 255, (2, 3), np.uint8)]
)
def test_spaces_survive_json(space):
    again = space_from_json(json.loads(json.dumps(space_to_json(space))))
    assert again == space
    assert Encoder(again)(sample := space.sample()).tolist() == Encoder(space)(sample).tolist()


def test_parts_are_one_hot_and_laid_end_to_end():
    space = spaces.Dict(a=spaces.Discrete(3, start=5), b=spaces.Box(0, 9, (2,), int))
    assert Encoder(space)({"b": np.array([8, 9]), "a": 6}).tolist() == [0, 1, 0, 8, 9]


@pytest.mark.parametrize("value", [4, 8, "x"])
def test_a_value_outside_a_discrete_space_is_refused(value):
    with pytest.raises(rl.RlcourseError, match="does not belong"):
        Encoder(spaces.Discrete(3, start=5))(value)


def test_the_pair_from_reset_gets_a_hint():
    with pytest.raises(rl.RlcourseError, match="observation, info = env.reset"):
        Encoder(spaces.Box(0, 1, (2,)))((np.zeros(2), {}))


@pytest.mark.parametrize("legal", [[2, 0], np.int8([1, 0, 1]), [True, False, True], [1, 0, 1], np.array([0, 2])])
def test_legal_actions_may_be_a_list_or_a_mask(legal):
    assert Indexer(spaces.Discrete(3)).allowed(legal).tolist() == [0, 2]
