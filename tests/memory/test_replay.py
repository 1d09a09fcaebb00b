import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcourse as rl
from rlcourse.agents.base.replay_feed import NStepWindow


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(1, 8), st.integers(1, 30))
def test_memory_holds_the_latest_items_as_copies(capacity, count):
    memory, reused = rl.ReplayMemory(capacity), np.zeros(2)
    for number in range(count):
        reused[:] = number
        memory.add({"x": reused, "y": -number})
    batch = memory.sample(500, np.random.default_rng(0))
    assert len(memory) == min(capacity, count)
    assert set(batch["x"][:, 0]) == set(range(count)[-capacity:])
    assert (batch["y"] == -batch["x"][:, 1]).all()


def test_a_first_whole_number_does_not_round_later_rewards():
    memory = rl.ReplayMemory(2)
    memory.add({"reward": 0})
    memory.add({"reward": 0.5})
    assert set(memory.sample(50, np.random.default_rng(0))["reward"]) == {0, 0.5}


def test_an_empty_memory_says_so():
    with pytest.raises(rl.RlcourseError, match="empty"):
        rl.ReplayMemory(2).sample(1, np.random.default_rng(0))


def spans(transitions):
    window = NStepWindow(2, 0.5)
    found = [span for transition in transitions for span in window.push(transition)]
    return [(s.first.observation, s.last.next_observation, s.reward, s.discount, s.last.terminated) for s in found]


@pytest.mark.parametrize("terminated", [True, False])
def test_two_step_spans_by_hand(terminated):
    steps = [
        rl.Transition(0, 0, 1, 1, False),
        rl.Transition(1, 0, 2, 2, False),
        rl.Transition(2, 0, 4, 3, terminated, not terminated),
    ]
    assert spans(steps) == [(0, 2, 2.0, 0.25, False), (1, 3, 4.0, 0.25, terminated), (2, 3, 4.0, 0.5, terminated)]


def test_no_span_crosses_an_abandoned_episode_or_another_env():
    steps = [
        rl.Transition(0, 0, 1, 1, False, first=True),
        rl.Transition(5, 0, 7, 6, False, first=True, env_index=1),
        rl.Transition(8, 0, 2, 9, True, first=True),
    ]
    assert spans(steps) == [(0, 1, 1.0, 0.5, False), (8, 9, 2.0, 0.5, True)]


@pytest.mark.parametrize("kind", [rl.ReplayMemory, rl.PrioritizedMemory])
@pytest.mark.parametrize(
    ("first", "later"),
    [
        ((0, 0), (0.5, 0.9)),
        (False, 5),
        (np.uint8(1), -300),
        (np.float32(1), 1e60),
        ("a", "longer"),
        (np.int32(0), 2**40),
    ],
)
def test_a_value_is_never_cut_to_the_type_of_the_first(kind, first, later):
    memory, rng = kind(1), np.random.default_rng(0)
    memory.add({"value": first})
    memory.sample(1, rng)
    memory.add({"value": later})
    assert np.array_equal(memory.sample(1, rng)["value"][0], later)


def test_a_value_of_another_shape_is_refused_and_costs_no_item():
    memory = rl.ReplayMemory(1)
    memory.add({"position": (1, 2)})
    with pytest.raises(rl.RlcourseError, match="shape"):
        memory.add({"position": 3})
    assert memory.sample(1, np.random.default_rng(0))["position"].tolist() == [[1, 2]]
