"""Value iteration, Q-learning, SARSA and the maps that draw them."""

import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from scipy import optimize, sparse

import rlcourse as rl
from rlcourse.agents import tabular
from rlcourse.core.environments.making import describe
from tests.helpers import FIXTURES, ROOT, AnySpaces, Masked, Match, run

LAKE, CLIFF, TAXI = "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"
both = pytest.mark.parametrize("kind", [rl.QLearning, rl.SARSA])


class Ruled(gym.Env):
    action_space = spaces.Discrete(2)

    def __init__(self, rules):
        self.P, self.observation_space = rules, spaces.Discrete(len(rules))


def linear_program(rules, gamma):
    """The optimal values are the least that are at least every action's reward plus discounted next value."""
    pairs = [(state, outcomes) for state, row in rules.items() for outcomes in row.values()]
    matrix = sparse.dok_array((len(pairs), len(rules)))
    for index, (state, outcomes) in enumerate(pairs):
        matrix[index, state] -= 1
        for chance, after, _, ends in outcomes:
            matrix[index, after] += gamma * chance * (not ends)
    rewards = [-sum(chance * reward for chance, _, reward, _ in outcomes) for _, outcomes in pairs]
    return optimize.linprog(np.ones(len(rules)), matrix, rewards, bounds=(None, None)).x


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


@pytest.mark.parametrize(("name", "gamma", "start"), [(LAKE, 0.99, 0.542), (CLIFF, 1, -13), (TAXI, 1, 7.93)])
def test_value_iteration_agrees_with_a_linear_program(name, gamma, start):
    env = gym.make(name).unwrapped
    values = rl.ValueIteration(env, gamma=gamma).values
    assert values == pytest.approx(linear_program(env.P, gamma), abs=1e-6)
    assert values @ env.initial_state_distrib == pytest.approx(start, abs=1e-3)


def test_value_iteration_on_random_rules_with_actions_missing():
    rng = np.random.default_rng(0)

    def outcomes():
        chances = rng.dirichlet(np.ones(rng.integers(1, 4)))
        return [(chance, rng.integers(6), rng.normal() - 1, rng.random() < 0.2) for chance in chances]

    for _ in range(5):
        rules = {state: {a: outcomes() for a in rng.permutation(2)[: rng.integers(1, 3)]} for state in range(6)}
        agent = rl.ValueIteration(Ruled(rules), gamma=0.8)
        assert agent.values == pytest.approx(linear_program(rules, 0.8), abs=1e-6)
        assert all(agent.act(state) in rules[state] for state in rules)


def test_value_iteration_plans_for_the_env_that_it_trains_on_and_not_for_one_that_tests_it(tmp_path):
    firm, agent = gym.make(LAKE, is_slippery=False), rl.ValueIteration(describe(LAKE))
    run(agent, LAKE, steps=20, num_envs=2, out=tmp_path)
    agent = rl.resume(tmp_path, steps=40)
    rl.evaluate(agent, firm, episodes=1)
    assert agent.values[0] == pytest.approx(0.542, abs=1e-3)
    run(agent, firm, steps=20)
    assert agent.values[0] == pytest.approx(0.99**5)


def test_value_iteration_explains_rules_that_it_cannot_use():
    for env, words in [
        (Match(), "has none. Use QLearning"),
        ("Blackjack-v1", "Use QLearning"),
        (Ruled({0: {0: [(0.5, 0, 1, True)]}}), r"P\[0\]\[0\].*add up to 0.5"),
        (Ruled({0: {0: [(1, 3, 1, True)]}}), "Cannot read"),
        (Ruled({0: {0: [(1, 0, 1, False)]}}), "gamma below 1"),
    ]:
        with pytest.raises(rl.RlcourseError, match=words):
            rl.ValueIteration(env, gamma=1, max_sweeps=50)
    doubled = gym.wrappers.TransformReward(gym.make(CLIFF), lambda reward: 2 * reward)
    with pytest.warns(rl.RlcourseWarning, match="does not list"):
        run(rl.ValueIteration(doubled), doubled, steps=5)


def test_the_targets_by_hand():
    row = np.array([-4.0, -2, -9])
    assert [tabular.q_learning_target(-1, row, ends, 0.5) for ends in (False, True)] == [-2, -1]
    assert [tabular.sarsa_target(-1, row, 2, ends, 0.5) for ends in (False, True)] == [-5.5, -1]


@both
def test_a_target_uses_only_legal_next_actions(kind):
    agent = kind(Match(), gamma=0.5, step_size=0.5, epsilon=0)
    agent.table[1] = [100, 8, 4]
    agent.learn(rl.Transition(5, 7, 2.0, 6, False, True, next_legal=np.array([6, 7])))
    assert agent.q_values(5).tolist() == [0, 0, 3]


def test_sarsa_uses_the_action_really_taken_next_in_the_same_env():
    steps, used = [], []

    class Watch(rl.Callback):
        def on_step(self, run, transition):
            steps.append(transition)

    def target(reward, next_q_values, next_action, terminated, gamma):
        used.append((len(steps), next_action))
        return tabular.sarsa_target(reward, next_q_values, next_action, terminated, gamma)

    agent = rl.SARSA(LAKE, seed=0, epsilon=0.5, sarsa_target=target)
    run(agent, LAKE, steps=200, num_envs=3, max_steps=6, callbacks=[Watch()])
    first_use = dict(reversed(used))
    assert all(first_use[index] == step.action for index, step in enumerate(steps) if not step.first)
    assert agent.updates == 200


def test_sarsa_does_not_join_one_episode_to_the_next():
    agent = rl.SARSA(Match(), step_size=1)
    agent.learn(rl.Transition(5, 5, 1.0, 6, False, first=True))
    agent.learn(rl.Transition(7, 7, 2.0, 6, True, first=True))
    assert agent.table.diagonal().tolist() == [0, 0, 2]


def test_q_learning_takes_the_edge_and_sarsa_earns_more_as_it_learns():
    agents = [kind(CLIFF, seed=100, preset=False, gamma=1, step_size=0.5) for kind in (rl.QLearning, rl.SARSA)]
    q_learning, sarsa = (np.mean(run(agent, CLIFF, None, episodes=300).returns[100:]) for agent in agents)
    assert sarsa > q_learning
    assert rl.rollout(agents[0], CLIFF, max_steps=50).observations == [36, *range(24, 36), 47]
    assert agents[0].q_values(36).max() == pytest.approx(-13, abs=0.01)


@both
def test_it_passes_the_doctor(kind):
    assert {finding.level for finding in rl.doctor(agent=kind, steps=300).findings} == {"ok"}


@both
def test_it_keeps_to_legal_actions(kind):
    run(agent := kind(Masked(), seed=0, epsilon=0.5, initial_value=9), Masked(), steps=600)
    assert rl.rollout(agent, Masked()).actions == [3, 3, 2]


@both
def test_evaluating_and_resuming_change_nothing(kind, tmp_path):
    alone, watched = kind(LAKE, seed=1), kind(LAKE, seed=1)
    run(alone, LAKE, None, episodes=10)
    run(alone, LAKE, 100)
    history = run(watched, LAKE, None, episodes=10, eval_every=30, eval_episodes=1, out=tmp_path)
    resumed = rl.resume(tmp_path, steps=history.steps + 100)
    assert resumed.history.episodes == alone.history.episodes
    assert np.array_equal(resumed.table, alone.table)


@pytest.mark.parametrize(
    ("space", "count"),
    [
        (gym.make("Blackjack-v1").observation_space, 704),
        (spaces.Dict(at=spaces.Box(-1, 1, (2,), int), key=spaces.MultiBinary(1)), 18),
        (spaces.Box(0, 255, (), np.uint8), 256),
    ],
)
def test_any_countable_observation_has_a_row(space, count, tmp_path):
    env = AnySpaces(space, spaces.MultiDiscrete([2, 2]))
    run(agent := rl.SARSA(env, seed=0), env, steps=50)
    assert agent.table.shape == (count, 4)
    assert np.array_equal(rl.load(agent.save(tmp_path / "agent.zip")).table, agent.table)
    assert np.count_nonzero(agent.table.any(axis=1)) > 10


def test_what_does_not_fit_is_explained():
    pictures = AnySpaces(spaces.Box(0, 255, (8, 8), np.uint8), spaces.Discrete(2))
    for env, words in (("CartPole-v1", "DQN"), (pictures, "DQN"), ("Pendulum-v1", "SAC")):
        with pytest.raises(rl.RlcourseError, match=words):
            rl.QLearning(env)
    with pytest.raises(rl.RlcourseError, match=r"q_learning_target returned shape \(4,\)"):
        run(rl.QLearning(LAKE, q_learning_target=lambda reward, row, ends, gamma: row), LAKE)


def test_the_maps_put_each_value_and_arrow_in_its_cell():
    agent = rl.ValueIteration(CLIFF, gamma=1)
    assert texts(rl.plot_values(agent, CLIFF))[35:] == ["-1", "-13", *["cliff"] * 10, "goal"]
    assert texts(rl.plot_policy(agent, CLIFF))[22:37] == ["→↓", "↓", *"→" * 11, "↓", "↑"]
    lake = gym.make(LAKE, desc=["SFH", "FFG"])
    assert texts(rl.plot_policy(lambda state: state % 4, lake)) == ["←", "↓", "hole", "↑", "←", "goal"]
    assert texts(rl.plot_policy(rl.QLearning(lake), lake))[:2] == ["·", "·"]


def test_a_grid_of_ones_own_is_drawn_by_its_shape():
    agent = rl.QLearning(AnySpaces(spaces.MultiDiscrete([2, 3]), spaces.Discrete(2)), step_size=1)
    agent.learn(rl.Transition(np.array([1, 0]), 1, 7.0, np.array([0, 0]), True))
    assert texts(rl.plot_values(agent, shape=(2, 3))) == list("000700")
    assert texts(rl.plot_policy([0, 1], shape=(1, 2), action_names=["North", "dig"])) == ["↑", "dig"]
    for options, words in (({}, "shape="), ({"shape": (3, 3)}, "one state for each cell")):
        with pytest.raises(rl.RlcourseError, match=words):
            rl.plot_values(agent, **options)


def test_the_command_line_plans_and_nothing_here_imports_tensorflow(tmp_path):
    code = f"""
import atexit, sys
import rlcourse as rl
from rlcourse.cli.main import main
rl.UCB, rl.SARSA, rl.plot_regret, rl.plot_values, rl.check("bandits/update_estimate", max)
rl.check("tabular/state_index", max)
atexit.register(lambda: print("tensorflow" in sys.modules, file=sys.stderr))
sys.argv[1:] = ["train", "value-iteration", "{CLIFF}", "--steps", "20", "--json", "--out", {str(tmp_path / "run")!r}]
main()
"""
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert json.loads(result.stdout)["mean_return"] == -13
    assert result.stderr.split()[-1] == "False"


@pytest.mark.parametrize(
    ("name", "actions"),
    [("value-iteration", "0333000031000210"), ("q-learning", "0333000031000120"), ("sarsa", "3333002031000220")],
)
def test_a_saved_agent_acts_as_recorded(name, actions):
    agent = rl.load(FIXTURES / "agents-v1" / f"{name}.zip")
    assert "".join(str(agent.act(state)) for state in range(16)) == actions
