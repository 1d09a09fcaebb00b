"""init="scaled": an env's units must not matter."""

import gymnasium as gym
import keras
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl
from benchmarks.project_envs import Coins, Greenhouse, Putting, Reservoir
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.nn.scaling import inputs
from rlcourse.nn.scaling import layers as scaling
from tests.helpers import CONTINUOUS, DISCRETE, AnySpaces, Counter, quick, run


def in_units(env, observations, rewards):
    space = spaces.Box(env.observation_space.low * observations, env.observation_space.high * observations)
    env = gym.wrappers.TransformObservation(env, lambda seen: seen * np.float32(observations), space)
    return gym.wrappers.TransformReward(env, lambda reward: reward * rewards)


class Actions(rl.Callback):
    def __init__(self):
        self.taken = []

    def on_step(self, run, transition):
        self.taken.append(np.asarray(transition.action).tolist())


class Windfall(Greenhouse):
    """Pays nothing in the warm-up, then a little, and later a thousand times as much."""

    lifetime = 0

    def move(self, action, rng):
        self.lifetime += 1
        reward, over = super().move(action, rng)
        return reward * (0 if self.lifetime < 150 else 1 if self.lifetime < 250 else 1_024), over


CASES = [*((name, Greenhouse, {}) for name in DISCRETE), *((name, Reservoir, {}) for name in CONTINUOUS)]
CASES += [("DQN", Windfall, {"replay": "prioritized", "dueling": True}), ("PPO", Windfall, {}), ("SAC", Putting, {})]


@pytest.mark.parametrize(("name", "kind", "options"), CASES)
def test_a_power_of_two_in_the_units_changes_no_action(name, kind, options):
    def actions(observations, rewards):
        agent, log = quick(name, env := in_units(kind(), observations, rewards), **options), Actions()
        run(agent, env, steps=400, max_steps=20, eval_every=200, eval_episodes=1, callbacks=[log])
        assert agent.updates
        return log.taken, np.array(rl.rollout(agent, env, seed=0, max_steps=20).actions).tolist()

    assert actions(2.0**-10, 2.0**10) == actions(1.0, 1.0) == actions(2.0**10, 2.0**-10)


def test_the_statistics_of_each_kind_of_feature():
    space = spaces.Tuple([spaces.Box(0, 40, (4,)), spaces.Discrete(2)])
    seen = [([2 + 4 * (step % 2), 8 * (step == 0), 5, 0], step % 2) for step in range(64)]  # Usual, rare, constant, 0.
    mean, spread = inputs.observation_statistics(Encoder(space).many(seen), Encoder(space), 7)
    assert mean.tolist() == [4, 0.125, 5, 0, 0, 0, 0]
    assert spread.tolist() == [2, 2, 5, 10, 1, 1, 1]


def steps(rewards, terminated):
    return [rl.Transition(0, 0, reward, 0, ends) for reward, ends in zip(rewards, terminated)]


def test_the_statistics_of_values():
    assert scaling.value_statistics(steps([2, 8], [False, True]), 0.5) == (7, 3)  # Returns of 6 and 8.
    assert scaling.value_statistics(steps([3, 3], [False, False]), 0.5) == (6, 3)
    assert scaling.value_statistics(steps([0, 0], [False, True]), 0.5) == (0, 0)
    assert scaling.value_statistics(steps([-3, -3], [False, False]), 0.9) == pytest.approx((0, 1))  # Not -30.


def test_the_model_maps_raw_observations_to_true_values_and_says_what_was_set(tmp_path):
    env = in_units(Counter(2, reward=1_000.0), 512.0, 1.0)
    run(agent := quick("DQN", env, gamma=0.5, n_steps=1, epsilon_end=1.0, target_every=4), env, steps=3_000)
    loaded = rl.load(agent.save(tmp_path / "agent.zip"))
    assert loaded.model(np.float32([[0], [512]])).numpy() == pytest.approx(
        np.repeat([[1_500], [1_000]], 2, 1), rel=0.02
    )
    assert loaded.init_reports == agent.init_reports
    assert "means [256], spreads [256]" in repr(agent.init_reports) and "mean 1250, spread 250" in repr(
        agent.init_reports
    )


def test_widening_changes_no_value_and_follows_returns_that_grow():
    agent = quick("DQN", env := Windfall(), dueling=True)
    run(agent, env, steps=240)
    spread, values = float(agent.spread), agent.q_values([295, 290])
    agent.scaler.fit_errors(np.full(3, 7.0), agent.steps)
    assert float(agent.spread) == 8 * spread and np.array_equal(agent.q_values([295, 290]), values)
    run(agent, env, steps=200)
    assert float(agent.spread) > 100 * spread and "widened" in repr(agent.init_reports)


def test_a_board_is_one_hot_and_an_image_is_not():
    def first_outputs(space, value):
        model = quick("DQN", AnySpaces(space, spaces.Discrete(2))).model
        return model.layers[0](np.full((1, *space.shape), value, np.float32)).numpy()[0, 0, 0].tolist()

    assert first_outputs(Coins.observation_space, 2) == [0, 0, 1, 0]
    image = AnySpaces(spaces.Box(0, 255, (6, 6), np.uint8), spaces.Discrete(2))
    assert scaling.find(quick("DQN", image).model, scaling.CELLS) is None


def test_pixels_lose_their_median_and_share_a_spread_that_bounds_one_that_was_still():
    images = np.full((4, 1, 2), 100, np.uint8)
    images[:, 0, 0] = [0, 0, 200, 200]
    mean, spread = inputs.pixel_statistics(images, spaces.Box(0, 255, (1, 2), np.uint8))
    assert mean.tolist() == [100, 100] and spread == pytest.approx([2 * np.sqrt(100**2 / 2)] * 2)
    assert inputs.pixel_statistics(images[:2], spaces.Box(0, 255, (1, 2), np.uint8))[1].tolist() == [255 / 16] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PPO", "SAC"])
@pytest.mark.parametrize(
    "space",
    [spaces.Box(-1, 1, (3, 3), np.int8), spaces.Box(0, 3, (12, 12), np.uint8), spaces.Box(0, 99, (6, 6, 2))]
    + [spaces.Box(0, 99, (2, 3)), spaces.Box(0, 255, (7,), np.uint8)],
    ids=["negative board", "large board", "float image", "matrix", "bytes"],
)
def test_each_form_of_observation_trains_and_exports(name, space):
    env = AnySpaces(space, spaces.Box(-1, 1, (1,)))
    run(agent := quick(name, env, batch_size=8), env, steps=170)
    seen = env.reset(seed=0)[0]
    assert agent.updates and agent.export()(np.float32([seen])).numpy()[0] == pytest.approx(agent.act(seen), abs=1e-5)


def test_it_can_be_turned_off_and_leaves_the_users_model_alone():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)])
    before = model.get_weights()[0]
    for agent in (quick("DQN", Greenhouse(), init="keras"), quick("DQN", Greenhouse(), model=model)):
        run(agent, Greenhouse(), steps=50)
        assert (agent.init_reports, agent.spread, agent.model.non_trainable_weights) == ([], 1.0, [])
    assert np.array_equal(model.get_weights()[0], before)


def test_scale_model_gives_a_users_model_the_same():
    def actions(observations, rewards):
        keras.utils.set_random_seed(0)
        env, log = in_units(Greenhouse(), observations, rewards), Actions()
        plain = keras.Sequential([keras.Input((2,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(3)])
        run(quick("DQN", env, model=rl.scale_model(plain, env, values=True, seed=0)), env, callbacks=[log])
        return log.taken

    assert actions(1.0, 1.0) == actions(64.0, 2.0**-9)


@pytest.mark.parametrize(
    ("name", "options"), [("SAC", {}), ("PPO", {"share_layers": True}), ("PPO", {"recurrent": True})]
)
def test_widening_a_critic_of_images_changes_no_value(name, options):
    env = AnySpaces(spaces.Box(0, 255, (6, 6, 2), np.uint8), spaces.Box(-1, 1, (1,)))
    critic = getattr(rl, name)(env, seed=0, **options).networks["critic"].model
    given = [np.full((1, *tensor.shape[1:]), 50, np.float32) for tensor in critic.inputs]
    given = given if len(given) > 1 else given[0]
    for weight in critic.trainable_weights:
        weight.assign(weight + 0.01)
    before = critic(given)
    scaling.widen(critic, 4)
    np.testing.assert_allclose(critic(given), before, rtol=1e-5)
