import math

import numpy as np
import pytest

import rlcourse as rl
from rlcourse.agents.base.registry import agent_class
from rlcourse.core.settings import make_settings
from rlcourse.experiments.search_spaces import SPACES
from tests.helpers import Aim, Match, command


class Aiming:
    """Its best `aim` is 12, with which it scores -1. Above 13.5 it fails."""

    seeds = []

    def __init__(self, env, seed, aim=10.0, unused=0):
        self.aim = aim
        self.seeds.append(seed)

    def act(self, observation, *, explore=False, legal=None):
        return np.float32([self.aim])

    def learn(self, transition):
        assert self.aim <= 13.5


def tuned(**options):
    return rl.tune(Aiming, Aim, **{"steps": 5, "trials": 12, "jobs": 1, "progress": False, **options})


def test_it_finds_good_settings_and_confirms_them_on_new_seeds():
    Aiming.seeds.clear()
    found = tuned(space={"aim": (10.0, 14.0)}, fixed={"unused": 1})
    assert 11 <= found.settings["aim"] <= 13 and found.settings["unused"] == 1
    assert found.score > -1.2 > found.default_score and len(found.trials) == 12
    assert set(Aiming.seeds[-6:]).isdisjoint(Aiming.seeds[:-6]) and len(set(Aiming.seeds[-6:])) == 3
    assert f"Paste these: unused=1, aim={found.settings['aim']}" in repr(found)


def test_a_failing_setting_is_only_a_bad_one_and_the_defaults_can_win():
    found = tuned(space={"aim": [13.9]}, trials=3)
    assert found.settings == {} and [math.isnan(score) for _, score in found.trials] == [False, True, True]
    assert "2 of the trials failed" in repr(found)


def test_a_time_budget_stops_it(monkeypatch):
    clock = iter(range(0, 10**6, 10))
    monkeypatch.setattr(rl.experiments.tuning, "time", type("Clock", (), {"monotonic": clock.__next__}))
    # A round takes 10 s, so 80.5 s are kept for one more and for confirming. It looks at 30, 60, 90 and 120 s.
    assert len(tuned(space={"aim": (10.0, 13.0)}, trials=None, minutes=3).trials) == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [({}, "Say what to try"), ({"space": {"aim": 3}}, "list of choices"), ({"minutes": 0}, "above 0")],
)
def test_bad_input_is_explained(options, words):
    with pytest.raises(rl.RlcourseError, match=words):
        tuned(**options)


@pytest.mark.parametrize("name", SPACES)
def test_a_search_space_holds_only_valid_settings(name):
    for setting, values in SPACES[name].items():
        for value in values:
            assert getattr(make_settings(agent_class(name).Settings, {setting: value}), setting) == value


@pytest.mark.slow
def test_the_command_prints_a_command_that_runs(tmp_path):
    done = command("tune", "q-learning", "FrozenLake-v1", "--trials", 3, "--steps", 500, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    again = command(*done.stdout.splitlines()[-1].split()[3:], cwd=tmp_path)
    assert again.returncode == 0 and "500 steps" in again.stdout


def test_train_repeats_the_score():
    found = rl.tune("q-learning", "FrozenLake-v1", trials=2, steps=3_000, seeds=2, jobs=1, progress=False)
    scores = []
    for seed in found.seeds:
        agent = rl.QLearning("FrozenLake-v1", seed=seed, **found.settings)
        history = rl.train(agent, "FrozenLake-v1", steps=found.steps, explain=False)
        assert any(history in group for group in found.confirmation.histories.values())
        scores.append(rl.evaluate(agent, "FrozenLake-v1", seed=seed).mean)
    assert np.mean(scores) == found.score


@pytest.mark.parametrize(
    ("agent", "name", "ends", "kind"),
    [
        ("q-learning", "epsilon", (0, 1), float),
        ("cross-entropy", "batch_episodes", (1e1, 1e2), int),
        (Aiming, "aim", (10, 13), float),
        (Aiming, "unused", (0, 1), float),
        (Aiming, "unused", (1, 50), int),
    ],
)
def test_a_range_has_the_type_of_its_setting(agent, name, ends, kind):
    env = Aim if agent is Aiming else Match
    found = rl.tune(agent, env, steps=2, trials=4, seeds=2, space={name: ends}, jobs=1, progress=False)
    tried = [settings[name] for settings, _ in found.trials[1:]]
    assert {type(value) for value in tried} == {kind} and all(ends[0] <= value <= ends[1] for value in tried)
    assert any(value % 1 for value in tried) == (kind is float)


def test_settings_that_fail_on_a_new_seed_do_not_win():
    def make(env, seed, aim=10.0):
        return Aiming(env, seed, aim=14 if (seed, aim) == (501, 12) else aim)

    with pytest.warns(rl.RlcourseWarning, match="1 of 6 runs failed"):
        found = rl.tune(make, Aim, steps=5, trials=2, space={"aim": [12]}, jobs=1, progress=False)
    assert found.settings == {} and "Failed: tuned, seed 501" in repr(found)
