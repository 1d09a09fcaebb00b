"""What every agent for continuous actions must do."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl
from rlcourse.agents.ddpg import NoisyActor
from tests.helpers import CONTINUOUS, Aim, AnySpaces, Counter, latest_weights, quick, run

every = pytest.mark.parametrize("name", CONTINUOUS)
OFF_POLICY = ["DDPG", "TD3", "SAC"]


@pytest.mark.slow
@every
def test_it_learns_an_action_inside_its_bounds_for_each_state(name):
    more = {"batch_episodes": 30} if name == "CrossEntropy" else {}
    agent = quick(name, Aim(), learning_rate=0.005, **more, **{"critic_learning_rate": 0.02} if not more else {})
    run(agent, Aim(), steps=4000)
    assert [agent.act(state)[0] for state in (0, 1)] == pytest.approx(Aim.targets, abs=0.5)


@every
def test_a_seed_fixes_the_run_and_a_loaded_agent_is_the_same(name, tmp_path):
    alone, watched = quick(name, Aim()), quick(name, Aim())
    assert run(alone, Aim()).episodes == run(watched, Aim(), eval_every=70, keep_best=False).episodes
    assert alone.updates > 0
    assert np.array_equal(latest_weights(alone), latest_weights(watched))
    loaded = rl.load(alone.save(tmp_path / "agent.zip"))
    for explore in (False, True):
        assert np.array_equal(*([a.act(s, explore=explore) for s in (0, 1, 0)] for a in (alone, loaded)))
    if name in OFF_POLICY:
        assert {"actor_loss", "critic_loss", *["temperature"] * (name == "SAC")} <= alone.metrics.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", OFF_POLICY)
def test_eager_and_compiled_updates_agree_and_a_run_resumes(name, tmp_path):
    eager, compiled, broken = quick(name, Aim(), eager=True), quick(name, Aim()), quick(name, Aim())
    run(eager, Aim(), steps=80), run(compiled, Aim(), steps=80)
    assert eager.updates == compiled.updates > 0
    np.testing.assert_allclose(latest_weights(eager), latest_weights(compiled), atol=2e-4)
    run(broken, Aim(), steps=80, out=tmp_path)
    run(compiled, Aim(), steps=60)
    assert np.array_equal(latest_weights(rl.resume(tmp_path, env=Aim(), steps=140)), latest_weights(compiled))


@pytest.mark.parametrize("name", ["PPO", "TD3", "SAC"])
def test_odd_spaces_train(name):
    low, high = np.float32([[0, -1e6], [3, -2]]), np.float32([[1e-3, 5], [3, -1]])
    seen = spaces.Dict(bits=spaces.MultiBinary(2), place=spaces.Discrete(3, start=2))
    env = AnySpaces(spaces.Box(0, 255, (6, 6, 1), np.uint8) if name == "TD3" else seen, spaces.Box(low, high))
    agent = quick(name, env)
    before = latest_weights(agent)
    run(agent, env, steps=100, num_envs=3)  # The env insists on actions from its space.
    assert not np.array_equal(before, latest_weights(agent))


@every
def test_unbounded_actions_are_refused(name):
    with pytest.raises(rl.RlcourseError, match="finite action bounds"):
        quick(name, AnySpaces(spaces.Discrete(2), spaces.Box(-np.inf, 1, (1,))))


@pytest.mark.parametrize("name", OFF_POLICY)
def test_discrete_actions_are_refused(name):
    with pytest.raises(rl.RlcourseError, match="continuous actions.*DQN"):
        quick(name)


def test_ou_noise_drifts_and_starts_at_zero_in_each_episode():
    agent, env = quick("DDPG", Aim(), noise="ou", warmup_steps=0, init="keras"), Aim()
    actor = agent.make_actor(env, explore=True, training=True)
    path = [(actor.act(0, None), actor.drift[0])[1] for _ in range(500)]
    assert isinstance(actor, NoisyActor)
    assert np.corrcoef(path[1:], path[:-1])[0, 1] > 0.9
    assert agent.make_actor(env, explore=True, training=True).drift is None


def test_td3s_actor_moves_at_every_second_step():
    agent = quick("TD3", Aim(), gradient_steps=1)
    first = latest_weights(agent)
    run(agent, Aim(), steps=60)
    assert agent.updates == 1 and np.array_equal(first, latest_weights(agent))
    run(agent, Aim(), steps=20)
    assert not np.array_equal(first, latest_weights(agent))


def test_observation_statistics_come_from_training_alone_and_are_saved(tmp_path):
    env, seen = gym.make("Pendulum-v1"), []

    class Watch(rl.Callback):
        def on_step(self, run, transition):
            seen.append(transition.observation)

    agent = quick("SAC", env, normalize_observations=True)
    run(agent, env, steps=120, eval_every=50, eval_episodes=1, callbacks=[Watch()], keep_best=False)
    np.testing.assert_allclose(agent.moments.mean, np.mean(seen, axis=0), atol=1e-5)
    np.testing.assert_allclose(agent.moments.std, np.std(seen, axis=0), rtol=0.02)
    loaded = rl.load(agent.save(tmp_path / "agent.zip"))
    assert np.array_equal(loaded.moments.mean, agent.moments.mean)
    assert np.array_equal(loaded.act(seen[0]), agent.act(seen[0]))


@pytest.mark.parametrize("name", ["DQN", "DDPG"])
def test_each_sampler_explores_at_its_own_rate(name):
    """The weights stay as they are, and each env plays one long episode, so its actions show its own rate."""
    action_space = spaces.Discrete(2) if name == "DQN" else spaces.Box(-1, 1, (1,))
    env, actions = Counter(None), [[], [], []]
    env.action_space, env.step = action_space, lambda action: (np.zeros(1), 0.0, False, False, {})

    class Note(rl.Callback):
        def on_step(self, run, transition):
            actions[transition.env_index].append(np.asarray(transition.action).item())

    agent = quick(name, env, sampler_decay=0.9, warmup_steps=0, update_every=10**6)
    best = np.asarray(agent.act([0])).item()
    run(agent, env, steps=9_000, num_envs=3, callbacks=[Note()])
    # Half of DQN's random actions are the best one. DDPG's noise has a deviation of 0.2.
    seen = [2 * np.mean(np.not_equal(a, best)) if name == "DQN" else np.std(a) / 0.2 for a in actions]
    assert seen == pytest.approx([0.9, 0.45, 0.3], abs=0.06)
    assert [NoisyActor.rate_of(agent, index) for index in range(3)] == pytest.approx([0.81, 0.405, 0.27])
