"""Dict and Tuple observations whose parts get their own layers."""

from pathlib import Path

import gymnasium as gym
import keras
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl

PICTURE, VECTOR = spaces.Box(0, 255, (12, 12, 3), np.uint8), spaces.Box(100, 200, (2,))
BOTH = spaces.Dict(picture=PICTURE, vector=VECTOR)
NESTED = spaces.Dict(
    [("z/速", spaces.Discrete(3)), ("a", spaces.Tuple([VECTOR, PICTURE, spaces.Box(0, 2, (3, 3), int)]))]
)
REPLAY = {"warmup_steps": 32, "update_every": 16, "gradient_steps": 2, "batch_size": 8, "memory_size": 200}
ROLLOUT = {"update_every": 8, "batch_size": 8, "epochs": 1}
slow = pytest.mark.slow


class Noise(gym.Env):
    def __init__(self, space=BOTH, continuous=False):
        self.observation_space = space
        self.action_space = spaces.Box(-2, 2, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.clock = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.clock += 1
        return self.observation_space.sample(), float(np.sum(action)), False, self.clock == 8, {}


def own_model(outputs, form, action=False):
    picture, vector = keras.Input((12, 12, 3), name="picture"), keras.Input((2,), name="vector")
    extra = [keras.Input((1,))] if action else []
    joined = keras.layers.Concatenate()([keras.layers.Flatten()(picture), vector, *extra])
    inputs = {"picture": picture, "vector": vector} if form is dict else [picture, vector]
    last = keras.layers.Dense(outputs)(keras.layers.Rescaling(1e-3)(joined))
    return keras.Model([inputs, *extra] if action else inputs, last)


class Subclass(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.last = keras.layers.Dense(2)

    def call(self, parts):
        return self.last(parts["vector"] / 100)


def trained(agent, env):
    rl.train(agent, env, steps=80, eval_every=0)
    assert agent.updates > 0
    return agent


def actions(agent, env):
    return np.array([agent.act(env.reset(seed=seed)[0]) for seed in range(8)])


@pytest.mark.parametrize(
    ("kind", "space", "options"),
    [
        (rl.DQN, BOTH, REPLAY),
        pytest.param(rl.DQN, NESTED, REPLAY | {"replay": "episodic", "n_steps": 2, "dueling": True}, marks=slow),
        pytest.param(
            rl.DQN,
            spaces.Tuple([PICTURE]),
            REPLAY | {"replay": "prioritized", "init": "return", "init_steps": 8},
            marks=slow,
        ),
        pytest.param(rl.PPO, NESTED, ROLLOUT | {"share_layers": True, "shrink": 2}, marks=slow),
        pytest.param(rl.ActorCritic, BOTH, {"batch_size": 8}, marks=slow),
        pytest.param(rl.CrossEntropy, BOTH, {"batch_episodes": 4, "batch_size": 8, "gradient_steps": 2}, marks=slow),
        pytest.param(rl.SAC, NESTED, REPLAY | {"shrink": 2}, marks=slow),
        pytest.param(rl.TD3, BOTH, REPLAY, marks=slow),
    ],
)
def test_default_networks_convolve_a_part_and_are_saved_and_exported(kind, space, options, tmp_path):
    env = Noise(space, continuous=kind in (rl.SAC, rl.TD3))
    agent = trained(kind(env, seed=0, **options), env)
    assert any(len(weight.shape) == 4 for weight in agent.model.trainable_weights)
    agent.save(tmp_path / "agent.zip")
    assert np.array_equal(actions(rl.load(tmp_path / "agent.zip"), env), actions(agent, env))
    agent.export(tmp_path / "policy.keras")
    exported = keras.saving.load_model(tmp_path / "policy.keras")
    ours, theirs = (rl.evaluate(policy, env, episodes=2, seed=1).mean for policy in (agent, exported))
    assert theirs == pytest.approx(ours, abs=1e-3)
    if hasattr(agent, "value"):
        assert np.isfinite(agent.value(env.reset(seed=0)[0]))


def test_pictures_stay_bytes_and_each_part_is_scaled_by_its_own_statistics():
    agent = rl.DQN(Noise, seed=0, **REPLAY)
    rl.train(agent, Noise, steps=33, eval_every=0)
    seen = agent.memory.sample(1, np.random.default_rng(0))["observation"]
    assert seen["picture"].dtype == np.uint8 and seen.nbytes == 12 * 12 * 3 + 2 * 4
    vector = agent.model.get_layer("other_parts").get_layer("observation_scaling")
    pixels = agent.model.get_layer("part_0").get_layer("pixel_scaling")
    assert vector.moving_mean.numpy() == pytest.approx(150, abs=20)
    assert pixels.moving_mean.numpy().mean() == pytest.approx(127.5, abs=3)


@slow
@pytest.mark.parametrize(
    ("kind", "space", "models"),
    [
        (rl.DQN, BOTH, lambda: {"model": own_model(2, dict)}),
        (rl.DQN, BOTH, lambda: {"model": Subclass()}),
        (rl.PPO, spaces.Tuple([PICTURE, VECTOR]), lambda: {"model": own_model(2, list)}),
        (rl.PPO, BOTH, lambda: {"critic": own_model(1, list)}),
        (rl.DDPG, BOTH, lambda: {"critic": own_model(1, dict, action=True)}),
    ],
)
def test_own_models_may_have_several_inputs(kind, space, models, tmp_path):
    env, given = Noise(space, continuous=kind is rl.DDPG), models()
    agent = trained(kind(env, seed=0, **given, **(ROLLOUT if kind is rl.PPO else REPLAY)), env)
    agent.save(tmp_path / "agent.zip")
    code = models() if isinstance(given.get("model"), Subclass) else {}
    assert np.array_equal(actions(rl.load(tmp_path / "agent.zip", **code), env), actions(agent, env))
    ours, theirs = (rl.evaluate(policy, env, episodes=2, seed=1).mean for policy in (agent, agent.export()))
    assert theirs == pytest.approx(ours, abs=1e-3)


def test_one_vector_is_kept_for_a_model_with_one_input_and_for_plain_parts():
    flat = keras.Sequential([keras.Input((434,)), keras.layers.Dense(2)])
    assert rl.PPO(Noise, model=flat).critic.input_shape == (None, 434)
    assert rl.DQN(Noise(spaces.Dict(a=VECTOR, b=spaces.Discrete(3)))).model.input_shape == (None, 5)


@pytest.mark.parametrize("space", [spaces.Dict(image=PICTURE, speed=VECTOR), spaces.Dict(**BOTH, more=VECTOR)])
def test_a_model_with_other_inputs_is_told_which_it_needs(space):
    with pytest.raises(rl.RlcourseError, match=r"12, 12, 3.*for each part"):
        rl.DQN(Noise(space), model=own_model(2, dict))


def test_an_agent_that_was_saved_with_one_vector_keeps_it():
    folder = Path(__file__).parents[1] / "fixtures"
    agent, env = rl.load(folder / "dict_dqn_released.zip"), Noise()
    seen = {"picture": np.arange(432).reshape(12, 12, 3).astype(np.uint8), "vector": np.float32([120, 180])}
    assert agent.model.input_shape == (None, 434)
    assert agent.q_values(seen) == pytest.approx(np.loadtxt(folder / "dict_dqn_released.txt"), rel=1e-4)
    updates = agent.updates
    assert trained(agent, env).updates > updates
