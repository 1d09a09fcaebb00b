"""Agents act for several envs at once, and no transition of a vector env spans a reset."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import rlcourse as rl
from rlcourse.core import machine
from tests.helpers import QUICK, Counter, Match, quick, run


class Recorder(rl.Agent):
    def __init__(self, env, seed=0):
        super().__init__(env, seed=seed)
        self.seen = []

    def act(self, observation, *, explore=False, legal=None):
        return 0

    def learn(self, transition):
        self.seen.append(transition)


@pytest.mark.parametrize("mode", list(AutoresetMode), ids=lambda mode: mode.name)
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_no_transition_of_a_vector_env_spans_a_reset(mode, is_wrapped):
    makers = [lambda: Counter(2), lambda: gym.wrappers.TimeLimit(Counter(9), 3)]
    wrap = gym.wrappers.vector.RecordEpisodeStatistics if is_wrapped else lambda vector: vector
    if mode is AutoresetMode.SAME_STEP and is_wrapped:  # Gymnasium itself loses the last observation of a reused array.
        with pytest.raises(rl.RlcourseError, match="Return a copy"):
            run(Recorder(Counter()), wrap(SyncVectorEnv(makers, autoreset_mode=mode)), steps=8)
        makers = [lambda make=make: gym.wrappers.TransformObservation(make(), np.copy, None) for make in makers]
    vector = wrap(SyncVectorEnv(makers, copy=False, autoreset_mode=mode))
    agent = Recorder(vector)
    history = rl.train(agent, vector, steps=25, eval_every=10, eval_episodes=1)
    assert len(agent.seen) == 25 and history.eval_returns[0] == 2
    for index, length in enumerate([2, 3]):
        steps = [step for step in agent.seen if step.env_index == index]
        assert [(s.observation[0], s.next_observation[0]) for s in steps] == [
            (t % length, t % length + 1) for t in range(len(steps))
        ]
        assert [s.first for s in steps] == [t % length == 0 for t in range(len(steps))]
        assert [(s.terminated, s.truncated) for s in steps[:length]][-1] == (index == 0, index == 1)
    assert {(episode.env_index, episode.length) for episode in history.episodes if not episode.cut_off} == {
        (0, 2),
        (1, 3),
    }


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_built_in_agent_trains_on_a_vector_env_and_counts_only_whole_episodes(mode, tmp_path):
    vector = gym.make_vec("CartPole-v1", 3, vectorization_mode=mode)
    agent = quick("PPO", vector)
    history = rl.train(agent, vector, steps=400, eval_every=200, eval_episodes=2, out=tmp_path)
    assert agent.updates and agent.env_info.id == "CartPole-v1" and history.eval_steps == [0, 200, 400]
    assert min(episode.length for episode in history.episodes if not episode.cut_off) >= 8  # The quickest fall.
    assert rl.resume(tmp_path, env=vector, steps=460).history.steps == 460


@pytest.mark.slow
def test_a_vector_env_in_other_processes():
    vector = AsyncVectorEnv([Counter, Counter], context="spawn")
    agent = Recorder(vector)
    run(agent, vector, steps=12)
    vector.close()
    assert [step.terminated for step in agent.seen] == [False] * 4 + [True] * 2 + [False] * 4 + [True] * 2


def test_what_a_vector_env_cannot_honour_is_refused():
    vector = gym.wrappers.vector.NormalizeObservation(gym.make_vec("CartPole-v1", 2))
    for options, words in [({"max_steps": 5}, "its own"), ({"num_envs": 3}, "its own"), ({}, "eval_env")]:
        with pytest.raises(rl.RlcourseError, match=words):
            rl.train(Recorder(vector), vector, steps=10, **options)


@pytest.mark.parametrize(("chosen", "during"), [(None, 1), ("2", 2)])
def test_numpy_has_one_thread_during_training_unless_the_user_chose(chosen, during, monkeypatch):
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    if chosen:
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", chosen)
    pools = machine._thread_pools().select(user_api="blas")
    if not pools.info():
        pytest.skip("this NumPy's threads cannot be set")
    agent = Recorder(Counter())
    agent.learn = lambda _: agent.seen.extend(pool["num_threads"] for pool in pools.info())
    with pools.limit(limits=2):
        run(agent, Counter(), steps=2)
        assert set(agent.seen) == {during} and {pool["num_threads"] for pool in pools.info()} == {2}


def counters(*lengths, mode):
    makers = [lambda n=n: gym.wrappers.TransformObservation(Counter(n), np.copy, None) for n in lengths]
    return SyncVectorEnv(makers, autoreset_mode=mode)


@pytest.mark.parametrize("mode", list(AutoresetMode), ids=lambda mode: mode.name)
@pytest.mark.parametrize("wrap", [lambda vector: vector, gym.wrappers.vector.DictInfoToList], ids=["dict", "list"])
def test_whatever_the_budget_no_episode_or_actor_starts_in_the_middle(mode, wrap):
    for steps in range(1, 25):
        vector = wrap(counters(2, 50, 3, mode=mode))
        agent, actors = Recorder(vector), []
        agent.make_actor = lambda env, a=agent, made=actors, **how: made.append(env) or rl.Actor(a, env, **how)
        history = run(agent, vector, steps=steps)
        assert len(agent.seen) == steps
        assert [step.first for step in agent.seen] == [step.observation[0] == 0 for step in agent.seen]
        assert len(actors) == len(history.episodes) == sum(step.done for step in agent.seen)


class InArrays(rl.Agent):
    """Learns which action pays, with the array methods alone."""

    def __init__(self, env, seed=0):
        super().__init__(env, seed=seed)
        self.paid, self.sizes = np.zeros((8, 8)), []

    def act_many(self, observations, legal=None, *, explore=False):
        self.sizes.append(len(observations))
        return self.rng.integers(5, 8, len(observations)) if explore else self.paid[observations, 5:].argmax(1) + 5

    def learn_many(self, steps):
        assert steps[0].reward == steps.reward[0] and steps.done.all()
        np.add.at(self.paid, (steps.observation, steps.action), steps.reward)


def test_an_own_agent_with_the_array_methods():
    agent = InArrays(Match())
    assert run(agent, Match, steps=102, num_envs=4).steps == 102 and agent.sizes == [4] * 25 + [2]
    assert rl.evaluate(agent, Match).mean == 1 and agent.act(6) == 6
    agent.learn(rl.Transition(6, 7, 1e3, 6, True))
    assert agent.act(6) == 7


def test_an_agent_with_act_many_is_evaluated_side_by_side_to_the_same_result():
    class Lean(rl.Agent):
        most = 0

        def act_many(self, observations, legal=None, *, explore=False):
            self.most = max(self.most, len(observations))
            return (observations[:, 2] > 0).astype(int)

    agent = Lean("CartPole-v1")
    apart = rl.evaluate(agent, gym.make("CartPole-v1"), episodes=23, seed=1)
    assert agent.most == 1 and rl.evaluate(agent, "CartPole-v1", episodes=23, seed=1) == apart and agent.most == 20


@pytest.mark.parametrize(
    ("name", "env", "options"),
    [
        ("DQN", "CartPole-v1", {"sampler_decay": 0.9}),
        ("PPO", "CartPole-v1", {}),
        ("DDPG", "Pendulum-v1", {"noise": "ou"}),
    ],
)
def test_a_variants_act_and_learn_are_called_for_every_step_in_turn(name, env, options):
    calls = []

    class Noting:
        def act(self, observation, *, explore=False, legal=None):
            calls.append("a")
            return super().act(observation, explore=explore, legal=legal)

        def learn(self, transition):
            calls.append("l")
            super().learn(transition)

    agent = type("Variant", (Noting, getattr(rl, name)), {})(env, seed=0, **QUICK[name], **options)
    run(agent, env, steps=90, num_envs=3)
    assert "".join(calls) == "al" * 90 and agent.steps == 90 and agent.updates


def test_several_envs_meet_each_budget_and_evaluation_exactly():
    assert len(run(InArrays(Match()), Match, steps=None, episodes=10, num_envs=4).returns) == 10
    assert run(InArrays(Match()), Match, steps=35, num_envs=4, eval_every=10).eval_steps == [0, 10, 20, 30, 35]


@pytest.mark.parametrize("wrap", [lambda vector: vector, gym.wrappers.vector.RecordEpisodeStatistics])
def test_a_vector_envs_normalising_statistics_stay_with_the_agent(wrap):
    def make():
        return gym.wrappers.NormalizeObservation(Counter(9))

    run(agent := Recorder(make()), wrap(SyncVectorEnv([make] * 3)), steps=900)
    seen = np.ravel(rl.rollout(agent, make).observations)
    assert seen == pytest.approx((np.arange(10) - 4.5) / np.arange(10).std(), abs=0.05)
