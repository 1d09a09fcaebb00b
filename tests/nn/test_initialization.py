import math

import keras
import numpy as np
import pytest
from keras import layers

import rlcourse as rl
from rlcourse.nn.scaling.warmup import observed_returns
from tests.helpers import Counter, latest_weights, quick, run, vector_of

ZERO = np.zeros((1, 3), np.float32)


def steps(rewards, terminated=True):
    last = len(rewards) - 1
    return [
        rl.Transition(0, 0, r, 0, terminated and t == last, not terminated and t == last) for t, r in enumerate(rewards)
    ]


def model(*tail):
    return keras.Sequential([keras.Input((3,)), layers.Dense(6, "relu"), *(tail or [layers.Dense(2)])])


def gain(layer):
    return np.linalg.svd(layer.kernel.numpy(), compute_uv=False)


def test_reward_scheme_with_integer_rewards():
    network = model()
    hidden = network.get_weights()[0]
    report = rl.initialize_output(network, "reward", transitions=steps([1, 5]))
    assert (report.steps, report.layers[0].bias, report.layers[0].gain) == (2, 3, 2)
    assert network(ZERO).numpy().tolist() == [[3, 3]]
    assert gain(network.layers[-1]) == pytest.approx([2, 2], rel=1e-5)
    assert np.array_equal(hidden, network.get_weights()[0])


def test_return_scheme():  # The returns are 2 + 0.5 * 8 = 6, and 8.
    layer = rl.initialize_output(model(), "return", transitions=steps([2, 8]), gamma=0.5).layers[0]
    assert (layer.bias, layer.gain) == (7, 1)


def test_a_truncated_episode_is_extended_at_the_mean_reward():  # The unseen future is 5 / (1 - 0.5).
    assert observed_returns(steps([2, 8], terminated=False), 0.5).tolist() == [8.5, 13]


def test_the_open_episode_is_played_to_its_end_and_those_steps_are_counted():
    assert rl.initialize_output(model(), "return", env=Counter(30), steps=100).steps == 120
    assert rl.initialize_output(model(), "reward", env=Counter(30), steps=100).steps == 100
    assert rl.initialize_output(model(), "return", env=Counter(None), steps=10).steps == 100


@pytest.mark.parametrize(("rewards", "bound", "bias"), [([0, 2], None, 20), ([-3, -1], None, -1), ([0], 7, 7)])
def test_optimistic_scheme(rewards, bound, bias):
    layer = rl.initialize_output(model(), "optimistic", transitions=steps(rewards), gamma=0.9, bound=bound).layers[0]
    assert (layer.bias, layer.gain) == (pytest.approx(bias), None)


def test_constant_rewards_do_not_zero_the_kernel():
    network = model()
    report = rl.initialize_output(network, "reward", transitions=steps([1, 1]))
    assert gain(network.layers[-1]) == pytest.approx([0.1, 0.1], rel=1e-5)
    assert "floor" in str(report)


def test_bias_and_kernel_switch_apart():
    network = model()
    kernel = network.get_weights()[-2]
    rl.initialize_output(network, "reward", transitions=steps([1, 5]), kernel=False)
    assert np.array_equal(kernel, network.get_weights()[-2])
    rl.initialize_output(network, "reward", transitions=steps([10, 50]), bias=False)
    assert network.get_weights()[-1].tolist() == [3, 3]


@pytest.mark.parametrize(
    "tail",
    [
        lambda: [layers.Dense(2), layers.Activation("tanh")],
        lambda: [keras.Sequential([layers.Dense(4), keras.Sequential([layers.Dense(2, "sigmoid")])])],
        lambda: [layers.Dense(2, "softplus"), layers.Dropout(0.5)],
        lambda: [layers.Dense(2), layers.ReLU()],
    ],
)
def test_the_mean_comes_out_after_nesting_and_activations(tail):
    network = model(*tail())
    rl.initialize_output(network, "reward", transitions=steps([0, 0.5]))
    assert network(ZERO).numpy()[0] == pytest.approx([0.25, 0.25], rel=1e-5)


@pytest.mark.parametrize(("options", "words"), [({"use_bias": False}, "no bias"), ({"activation": "tanh"}, "tanh")])
def test_a_bias_that_cannot_be_set_is_reported(options, words):
    layer = rl.initialize_output(model(layers.Dense(2, **options)), "reward", transitions=steps([1, 5])).layers[0]
    assert layer.bias is None and words in layer.note


def test_several_heads_and_the_policy_scheme():
    inputs = keras.Input((3,))
    hidden = layers.Dense(4)(inputs)
    network = keras.Model(
        inputs, [layers.Dense(n, name=name)(hidden) for name, n in [("mean", 2), ("std", 2), ("value", 1)]]
    )
    kernel = network.get_layer("mean").kernel.numpy()
    assert len(rl.initialize_output(network, "optimistic", bound=9).layers) == 3
    rl.initialize_output(network, "policy", heads=["mean"], std_head="std")
    np.testing.assert_allclose(network.get_layer("mean").kernel.numpy(), kernel / 100, rtol=1e-5)
    assert np.concatenate(network(ZERO), axis=1)[0] == pytest.approx([0, 0, math.log(0.5), math.log(0.5), 9])


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (["retrun"], {}, "Did you mean 'return'"),
        (["reward"], {}, "needs data"),
        (["policy"], {"heads": ["x"]}, "no output layer"),
    ],
)
def test_bad_arguments(arguments, options, words):
    with pytest.raises(rl.RlcourseError, match=words):
        rl.initialize_output(model(), *arguments, **options)


@pytest.mark.parametrize("dueling", [False, True])
def test_an_agents_init_uses_its_first_steps_and_syncs_the_target(dueling):
    agent = quick("DQN", Counter(2), init="return", init_steps=51, gamma=0.5, dueling=dueling)
    run(agent, Counter(2), steps=53)
    assert (agent.init_reports[0].steps, agent.updates) == (52, 0)
    assert agent.q_values([0]) == pytest.approx([1.25, 1.25])  # The returns are 1.5 and 1.
    assert np.array_equal(vector_of(agent.target), latest_weights(agent))


def test_actor_critic_initialises_both_networks():
    agent = quick("ActorCritic", Counter(2, reward=3), init="policy+reward", init_steps=10)
    run(agent, Counter(2, reward=3), steps=11)
    assert agent.value([0]) == 3
    assert agent.probabilities([1]) == pytest.approx([0.5, 0.5], abs=0.02)
