import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

import rlcourse as rl
from rlcourse.agents.gaussian import Gaussian
from rlcourse.core.spaces.bounds import Bounds
from tests.helpers import Counter, quick, run


class Stop(rl.Callback):
    def on_step(self, run, transition):
        if run.history.steps == 100:
            raise KeyboardInterrupt


def test_stopped_before_an_evaluation_it_plays_with_what_it_has_learned():
    agent = quick("DQN", init="keras")
    history = run(agent, steps=500, eval_every=400, eval_episodes=1, callbacks=[Stop()])
    state = np.float32([0.1, 0.2, 0, 0])
    assert history.best_step is None and agent.q_values(state) == pytest.approx(agent.model(state[None]).numpy()[0])


def normalized():
    return NormalizeObservation(gym.make("CartPole-v1"))


def test_evaluating_uses_trainings_statistics_and_they_are_saved(tmp_path):
    agent = quick("PPO", env := normalized(), init="policy")
    history = run(agent, env, steps=300, eval_every=150, eval_episodes=2, keep_best=False, num_envs=2)
    mean, variance, count = env.obs_rms.mean.copy(), env.obs_rms.var.copy(), env.obs_rms.count
    assert count > 300  # Both envs count toward one set of statistics, and the evaluations toward none.
    assert count < 300 + len(history.episodes) + 3

    by_hand = gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda seen: np.float32((seen - mean) / np.sqrt(variance + 1e-8)), None
    )
    expected = rl.rollout(agent.act, by_hand, seed=1).observations
    loaded = rl.load(agent.save(tmp_path / "agent.zip"))
    for policy, where in [(agent, env), (loaded, normalized())]:
        np.testing.assert_allclose(rl.rollout(policy, where, seed=1).observations, expected, rtol=1e-6)
    assert (env.obs_rms.count, env.update_running_mean) == (count, True)
    seeds = rl.core.seeds.episode_seeds(agent.seed, "select")
    assert history.evaluations[300].returns[0] == rl.rollout(agent.act, by_hand, seed=next(seeds)).total_reward
    with pytest.warns(rl.RlcourseWarning, match="trained under.*NormalizeObservation"):
        rl.evaluate(loaded, "CartPole-v1", episodes=1)


def test_evaluations_count_true_rewards():
    env = NormalizeReward(Counter(3, reward=5.0))
    history = run(agent := quick("DQN", env), env, steps=100, eval_every=50, eval_episodes=1)
    assert history.eval_returns == [15, 15, 15] and rl.evaluate(agent, env, episodes=1).mean == 15
    assert history.returns[-1] != 15 and env.step(0)[1] != 5


def test_the_doctor_does_not_blame_seeding_for_a_normalising_wrapper():
    diagnosis = rl.doctor(NormalizeReward(normalized()))
    assert diagnosis.ok and "normalising" in {finding.topic for finding in diagnosis.findings}


def test_a_rounded_action_keeps_the_sample_as_it_was_drawn():
    gaussian, rng = Gaussian(Bounds(gym.spaces.Box(0, 2, (1,), np.int64), "PPO")), np.random.default_rng(0)
    outputs = np.tile([0.3, 0.0], (5_000, 1))  # A mean of 0.3, and a deviation of 0.5.
    played = [rl.Transition(0, action, 0, 0, False) for action in gaussian.sample(outputs, None, rng)]
    samples = gaussian.taken(played)["action"]
    assert (samples.mean(), samples.std()) == pytest.approx((0.3, 0.5), abs=0.03)
    assert [gaussian.bounds.action(np.tanh(u)) for u in samples] == [step.action for step in played]


def test_an_ambiguous_legal_is_flagged():
    agent = quick("DQN")
    assert agent.act(np.zeros(4), legal=[False, True]) == agent.act(np.zeros(4), legal=np.int8([0, 1])) == 1
    with pytest.warns(rl.RlcourseWarning, match=r"\[True, False\]"):
        agent.act(np.zeros(4), legal=[1, 0])


def test_only_train_takes_a_vector_env():
    with pytest.raises(rl.RlcourseError, match="num_envs="):
        rl.evaluate(lambda observation: 0, gym.make_vec("CartPole-v1", 2))
