"""What every network agent for discrete actions must do. test_continuous.py holds the rest to the same."""

import gymnasium as gym
import keras
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl
from tests.helpers import DISCRETE, AnySpaces, Counter, Masked, Match, latest_weights, quick, run

pytestmark = pytest.mark.parametrize("name", DISCRETE)
OBSERVATIONS = np.random.default_rng(0).normal(0, 0.2, (40, 4))


def test_it_learns_a_small_task(name):
    agent = quick(name, Match(), learning_rate=0.02, **({"batch_episodes": 30} if name == "CrossEntropy" else {}))
    run(agent, Match(), steps=1500)
    assert [agent.act(shown) for shown in (5, 6, 7)] == [5, 6, 7]


def test_a_seed_fixes_the_run_whatever_else_goes_on(name):
    env, other = gym.make("CartPole-v1"), quick(name, seed=1)

    class Meddler(rl.Callback):
        def on_step(self, run, transition):
            if run.history.steps % 97 == 0:
                rl.evaluate(run.agent, env, episodes=1, explore=True)
                rl.train(other, "CartPole-v1", steps=60, eval_every=0)
                np.random.seed(run.history.steps)

    alone, watched = quick(name), quick(name)
    first = run(alone, steps=500)
    second = run(watched, env, steps=500, eval_every=70, eval_episodes=2, callbacks=[Meddler()])
    assert first.episodes == second.episodes != run(quick(name, seed=2), steps=500).episodes
    assert alone.updates > 0
    assert np.array_equal(latest_weights(alone), latest_weights(watched))


def test_a_loaded_agent_acts_and_explores_as_the_saved_one(name, tmp_path):
    agent = quick(name)
    history = run(agent, eval_every=100, eval_episodes=2)
    loaded = rl.load(agent.save(tmp_path / "agent.zip"))
    for explore in (False, True):
        assert [loaded.act(o, explore=explore) for o in OBSERVATIONS] == [
            agent.act(o, explore=explore) for o in OBSERVATIONS
        ]
    assert loaded.best_weights.equals(agent.best_weights)
    assert (loaded.history, loaded.settings) == (history, agent.settings)
    assert run(loaded).steps == loaded.steps == 600
    assert loaded.updates > agent.updates


def test_eager_and_compiled_updates_agree(name):
    eager, compiled = quick(name, eager=True), quick(name)
    run(eager, steps=130), run(compiled, steps=130)
    assert eager.updates == compiled.updates > 0
    np.testing.assert_allclose(latest_weights(eager), latest_weights(compiled), atol=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("observation_space", "action_space"),
    [
        (spaces.Discrete(4, start=-2), spaces.Discrete(2, start=3)),
        (spaces.Box(0, 255, (3, 2, 2), np.uint8), spaces.MultiDiscrete([2, 2])),
        (spaces.Box(0, 1, (2, 2), bool), spaces.MultiBinary(2)),
        (
            spaces.Dict(
                bits=spaces.MultiBinary(3),
                pair=spaces.Tuple([spaces.Discrete(2, start=1), spaces.Box(-3, 3, (), np.int64)]),
            ),
            spaces.Discrete(2),
        ),
    ],
    ids=["offset", "bytes", "bools", "nested"],
)
def test_odd_spaces_train_and_save(name, observation_space, action_space, tmp_path):
    env = AnySpaces(observation_space, action_space)
    agent = quick(name, env)
    before = latest_weights(agent)
    run(agent, env, steps=100)
    assert not np.array_equal(before, latest_weights(agent))
    loaded = rl.load(agent.save(tmp_path / "agent.zip"))
    assert str(rl.rollout(loaded, env, seed=1).actions) == str(rl.rollout(agent, env, seed=1).actions)


def test_illegal_actions_are_never_taken(name):
    agent = quick(name, Masked())
    assert sum(run(agent, Masked()).lengths) > 290  # Masked raises on an illegal action.
    assert agent.act(0, legal=[1]) == 1


@pytest.mark.parametrize(
    ("env", "words"),
    [
        (AnySpaces(spaces.Discrete(2), spaces.MultiDiscrete([100, 100])), "at most 4,096.*ActionWrapper"),
        (AnySpaces(spaces.Dict(note=spaces.Text(4)), spaces.Discrete(2)), r"\['note'\] is a Text.*Box"),
    ],
)
def test_an_env_that_does_not_fit_is_refused_with_a_way_out(name, env, words):
    with pytest.raises(rl.RlcourseError, match=words):
        quick(name, env, **({} if name.lower().startswith("dqn") else {"factored": False}))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"gama": 0.9}, "Did you mean 'gamma'"),
        ({"gamma": 1.5}, "from 0 to 1"),
        ({"batch_size": 0.5}, "whole number"),
        ({"init": "best"}, "Choose from: scaled, keras"),
        ({"eager": "no"}, "True or False"),
    ],
)
def test_a_bad_setting_is_explained(name, options, words):
    with pytest.raises(rl.RlcourseError, match=words):
        quick(name, **options)


@pytest.mark.slow
def test_the_users_own_model_is_trained_in_place_and_saved(name, tmp_path):
    keras.utils.set_random_seed(0)
    inputs = keras.Input((4,))
    hidden = keras.layers.LayerNormalization()(keras.layers.Dense(8, "gelu")(inputs))
    model = keras.Model(inputs, keras.layers.Dense(2)(keras.layers.Concatenate()([hidden, inputs])))
    before = model.get_weights()[0]
    agent = quick(name, model=model)
    run(agent, steps=400, max_steps=90)
    assert not np.array_equal(before, model.get_weights()[0])
    loaded = rl.load(agent.save(tmp_path / "agent.zip"))
    assert [loaded.act(o) for o in OBSERVATIONS] == np.argmax(model(OBSERVATIONS), axis=1).tolist()
    assert rl.evaluate(model, "CartPole-v1", episodes=2, seed=0) == rl.evaluate(
        agent, "CartPole-v1", episodes=2, seed=0
    )


def test_a_model_of_the_wrong_shape_is_refused(name):
    with pytest.raises(rl.RlcourseError, match=r"Dense\(2\)"):
        quick(name, model=keras.Sequential([keras.layers.Dense(3)]))


def test_the_wrong_env_is_refused(name):
    with pytest.raises(rl.RlcourseError, match="was made for"):
        run(quick(name), Counter())
