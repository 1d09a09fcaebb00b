import itertools
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import rlcourse as rl
from rlcourse.core.adapters import as_agent
from rlcourse.core.environments.copying import copy_env
from rlcourse.core.environments.stepping import Envs
from rlcourse.core.loop import rounds
from rlcourse.core.seeds import episode_seeds
from tests.helpers import ROOT, Counter, Masked


def left(observation):
    return 0


def test_a_reused_observation_array_is_copied():
    episode = rl.rollout(left, Counter(3))
    assert [observation[0] for observation in episode.observations] == [0, 1, 2, 3]
    assert [step.first for step in episode] == [True, False, False]
    assert (episode.terminated, episode.truncated, episode.total_reward) == (True, False, 3)


@pytest.mark.parametrize(("cap", "ending"), [(2, (False, True)), (3, (True, False))])
def test_a_step_cap_truncates_unless_the_task_ends_there(cap, ending):
    episode = rl.rollout(left, Counter(3), max_steps=cap)
    assert (episode.terminated, episode.truncated) == ending
    assert not episode[-1].cut_off


def test_an_endless_episode_stops_at_the_envs_limit_or_ten_thousand():
    assert len(rl.rollout(left, Counter(None))) == 10_000
    assert len(rl.rollout(left, gym.wrappers.TimeLimit(Counter(None), 10_050))) == 10_050


@pytest.mark.parametrize("key", ["action_mask", "legal_actions"])
def test_legal_actions_arrive_from_the_first_move(key):
    class Lowest:
        def act(self, observation, *, explore=False, legal=None):
            return int(legal[0])

    episode = rl.rollout(Lowest(), Masked(key))
    assert [list(step.legal) for step in episode] == [[2, 3], [1, 3], [1, 2]]
    assert list(episode[0].next_legal) == [1, 3]


def test_envs_take_turns_and_the_budget_cuts_each_open_episode():
    envs = [Counter(2), Counter(9)]
    played = rounds(as_agent(left, envs[0]), Envs(envs, itertools.count()), explore=True, training=True, steps=6)
    steps = list(itertools.chain(*played))
    assert [step.env_index for step in steps] == [0, 1] * 3
    assert [step.next_observation[0] for step in steps] == [1, 1, 2, 2, 1, 3]
    assert [step.cut_off for step in steps] == [False] * 4 + [True] * 2


def test_an_actor_remembers_truncates_and_scores():
    class Remembering(rl.Actor):
        seen = 0

        def observe(self, transition):
            self.seen += 1

        def truncates(self, transition):
            return transition.next_observation[0] == 2

        def score(self, last):
            return 10.0 * self.seen

    class Agent:
        def act(self, observation, *, explore=False, legal=None):
            return 0

        def make_actor(self, env, **options):
            return Remembering(self, env, **options)

    result = rl.evaluate(Agent(), Counter(9), episodes=2)
    assert (result.returns, result.scores) == ([2, 2], [20, 20])


def test_training_selection_and_test_seeds_never_meet():
    groups = [
        {s for seed in range(5) for s in itertools.islice(episode_seeds(seed, purpose), 500)}
        for purpose in ("train", "select", "test")
    ]
    assert len(set.union(*groups)) == sum(map(len, groups)) > 7400
    assert max(set.union(*groups)) < 2**31


def test_a_nan_reward_says_where():
    with pytest.raises(rl.NotFiniteError, match=r"nan at step 1 .*seed=7.*action 0"):
        rl.rollout(left, Counter(reward=np.nan), seed=7)


class OldReset(Counter):
    def reset(self):
        return self.state


class OldResetResult(Counter):
    def reset(self, **options):
        return self.state


class OldStep(Counter):
    def step(self, action):
        return self.state, 0.0, False, {}


class NotGymnasium:
    def step(self, action):
        return 0, 0.0, False, {}


@pytest.mark.parametrize(
    "make", [OldReset, OldResetResult, OldStep, NotGymnasium, lambda: gym.wrappers.TimeLimit(OldStep(), 5)]
)
def test_the_old_api_is_told_what_to_change(make):
    with pytest.raises(rl.RlcourseError, match="import gymnasium as gym.*terminated, truncated"):
        rl.rollout(left, make)


@pytest.mark.parametrize(
    ("env", "words"),
    [("CartPol-v1", "CartPole"), ("no_such_module:Env", "no_such_module"), (3, "got int")],
)
def test_a_bad_env_is_named(env, words):
    with pytest.raises(rl.RlcourseError, match=words):
        rl.rollout(left, env)


def test_module_and_class_name_an_env():
    assert len(rl.rollout(left, "tests.helpers:Counter")) == 3


def test_a_copy_keeps_changes_and_opens_no_window():
    env = gym.make("CartPole-v1", render_mode="human", max_episode_steps=7)
    env.unwrapped.length = 3.0
    twin = copy_env(env)
    assert (twin.unwrapped.length, twin.render_mode, env.render_mode) == (3.0, None, "human")
    assert len(rl.rollout(left, twin)) == 7


def test_tensorflow_is_not_imported_until_it_is_needed():
    code = (
        "import sys, rlcourse as rl, rlcourse.cli.main; rl.train(lambda _: 0, 'CartPole-v1', steps=9);"
        "rl.check, rl.load, rl.render_episode; print('tensorflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "False"
