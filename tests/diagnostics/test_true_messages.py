"""Envs and agents that are sound, or broken in a way that is easily taken for another."""

import os
import sys
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl
from tests.diagnostics.test_doctor import Table
from tests.diagnostics.test_run_doctor import Scripted


class Guess(gym.Env):
    """It pays for naming any number but the hidden one."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}
    observation_space, action_space = spaces.Box(0, 2, (1,)), spaces.Discrete(6)
    seen, info = 1.0, {}

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        if render_mode:
            self.picture = np.full((8, 8, 3), 90, np.uint8)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        return np.float32([self.seen]), None if self.info is None else {}

    def step(self, action):
        return np.float32([self.seen]), float(action != self.np_random.integers(6)), True, False, {}

    def render(self):
        return self.picture * (os.environ.get("SDL_VIDEODRIVER") != "dummy")


def changed(kind, **changes):
    return type(kind.__name__, (kind,), changes)


def test_an_env_may_seed_itself_and_prepare_to_draw_in_its_constructor():
    assert rl.doctor(Guess).problems == [] and rl.doctor(Guess()).problems == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"info": None}, "From reset(), info is None."),
        ({"seen": 2.00001}, "is 2.00001, outside the bounds 0 to 2."),
        ({"step": lambda self, action: None}, "step() returns None."),
        ({"render": lambda self: self.pictur}, "AttributeError"),
    ],
)
def test_a_fault_gets_its_own_message_and_no_other(changes, message):
    [finding] = rl.doctor(changed(Guess, **changes)).problems
    assert finding.level == "error" and message in finding.message


@pytest.mark.parametrize("use", [rl.doctor, rl.QLearning])
def test_a_multi_agent_env_is_called_that(use):
    with pytest.raises(rl.RlcourseError, match="multi-agent"):
        use(changed(object, possible_agents=["a", "b"], step=print)())


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the driver is the dummy one.")
def test_an_env_that_skips_drawing_under_the_dummy_driver_is_filmed():
    assert rl.render_episode(lambda _: 0, Guess)[0].getpixel((0, 0)) == (90, 90, 90)


@pytest.mark.parametrize(("frame", "words"), [(None, "no picture"), (np.zeros((8, 8, 3), np.uint8), "only black")])
def test_a_clip_without_the_envs_picture_says_so(frame, words):
    with pytest.warns(rl.RlcourseWarning, match=words):
        rl.render_episode(lambda _: 0, changed(Guess, render=lambda self: frame))


def test_the_error_shown_is_from_the_form_of_probe_that_got_furthest():
    class Vectors(Scripted):
        def __init__(self, env, seed):
            super().__init__(env, lambda _: 0, lambda _: 0)
            self.width = env.observation_space.shape[0]

        def learn(self, transition):
            raise KeyError("the real one")

    [finding] = rl.doctor(Vectors).problems
    assert finding.message.startswith("KeyError: 'the real one'")


@pytest.mark.parametrize(("keyword", "level"), [("gamma", "ok"), ("discount", "skipped")])
def test_gamma_counts_as_taken_only_if_it_was(keyword, level):
    class Open(Table):
        def __init__(self, env, seed, **options):
            super().__init__(env, seed, options.get(keyword, 0.95))
            self.kept = vars(self).pop("gamma")

        def learn(self, t):
            target = t.reward + self.kept * (not t.terminated) * self.q[t.next_observation].max()
            self.q[t.observation, t.action] += 0.3 * (target - self.q[t.observation, t.action])

    diagnosis = rl.doctor(Open, steps=200)
    assert diagnosis.ok and {f.level for f in diagnosis.findings if f.topic in ("discounting", "truncation")} == {level}


def test_an_agent_that_never_updates_is_told_so():
    first = rl.doctor(changed(Table, learn=lambda self, t: None), steps=20).problems[0]
    assert "never updated" in first.message and "sign" not in first.fix


def test_a_predict_loop_is_pointed_to_the_fast_path_once(monkeypatch):
    import keras

    monkeypatch.setattr(keras.Model, "predict", plain := lambda self, batch: 0)
    model = keras.Sequential()
    with pytest.warns(rl.RlcourseWarning, match="rlcourse.predictor") as caught:
        rl.train(Scripted(Guess, lambda seen: model.predict(seen)), Guess, steps=100, eval_every=0)
    assert len(caught) == 1 and keras.Model.predict is plain


class Stilts(gym.Env):
    """Each step pays 1. Action 0 falls at once, and action 1 falls after 20 steps."""

    observation_space, action_space = spaces.Discrete(21), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = 0
        return 0, {}

    def step(self, action):
        self.clock += 1
        return self.clock, 1.0, bool(action == 0 or self.clock == 20), False, {}


@pytest.mark.parametrize(("limit", "level"), [(200, "warning"), (20, "ok")])
def test_a_plateau_is_a_problem_only_with_room_to_improve(limit, level):
    env = gym.wrappers.TimeLimit(Stilts(), limit)
    agent = Scripted(env, lambda _: 1, lambda steps: steps < 500)
    history = rl.train(agent, env, steps=20_000, eval_every=4_000)
    assert [f.level for f in rl.doctor(history).findings if f.topic == "plateau"] == [level]


def test_a_policy_that_is_good_only_when_sampled_is_named():
    class Rest(Stilts):
        """Action 1 pays, but only after a rest within the last eight steps."""

        def step(self, action):
            self.clock += 1
            self.rested = self.clock if action == 0 else getattr(self, "rested", -9) if self.clock > 1 else -9
            return 0, float(action == 1 and self.clock - self.rested < 8), False, self.clock == 100, {}

    history = rl.train(Scripted(Rest, lambda _: 1, lambda _: 0.45), Rest, steps=8_000, eval_every=4_000)
    [finding] = rl.doctor(history).problems
    assert finding.topic == "good only when sampled" and "explore=True" in finding.fix


def test_the_review_of_a_slow_env_is_short(monkeypatch):
    clock = [0.0]

    class Slow(Stilts):
        def step(self, action):
            clock[0] += 0.1
            return 0, 1.0, False, False, {}

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    taken = []
    for explain in (False, True):
        clock[0] = 0.0
        rl.train(Scripted(Slow, lambda _: 1), Slow, steps=2_000, max_steps=500, eval_episodes=1, explain=explain)
        taken.append(clock[0])
    assert 0 < taken[1] - taken[0] < 5
