"""Hindsight, the policy gradient that it is measured against, and their three envs."""

import functools
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rlcourse as rl
from rlcourse.agents import hindsight, policy_gradient
from rlcourse.agents.softmax_table import softmax
from rlcourse.envs.credit import AmbiguousBandit, DelayedEffect, Shortcut

SHORTCUT, DELAYED, BANDIT = (f"rlcourse/{name}-v0" for name in ("Shortcut", "DelayedEffect", "AmbiguousBandit"))
AGENTS = {
    "monte-carlo": rl.PolicyGradient,
    "two-step": functools.partial(rl.PolicyGradient, n_steps=2),
    "state": rl.Hindsight,
    "return": functools.partial(rl.Hindsight, conditioning="return"),
}
every_agent = pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)


def train(agent, env, **options):
    return rl.train(agent, env, **{"eval_every": 0, "progress": False, **options})


def tables(agent):
    return {name: value for name, value in vars(agent).items() if isinstance(value, np.ndarray)}


def same_tables(one, other):
    for agent in (one, other):
        agent.use_latest_weights()
    return all(np.array_equal(table, tables(other)[name]) for name, table in tables(one).items())


def solve(env, policy=None, gamma=1.0):
    """Return the exact Q of `policy`, or else of the best one. No state recurs, so a sweep a state is enough."""
    values = np.zeros(len(env.means))
    for _ in env.means:
        q = env.means[:, None] + gamma * env.moves @ values
        values = q.max(axis=1) if policy is None else (q * policy).sum(axis=1)
    return q


def paths(env, policy, state=0):
    """Yield every episode from `state` as (probability, states, actions)."""
    for action, chance in enumerate(policy[state]):
        if not env.moves[state, action].any():
            yield chance, [state], [action]
        for following in np.flatnonzero(env.moves[state, action]):
            for rest, states, actions in paths(env, policy, following):
                yield chance * env.moves[state, action, following] * rest, [state, *states], [action, *actions]


# The envs


@pytest.mark.parametrize(
    ("env", "first_values"),
    [
        (Shortcut(), [-0.9, 0]),
        (Shortcut(length=2, slip=0.5), [-0.5, 0]),
        (DelayedEffect(), [-1, 1]),
        (DelayedEffect(length=1, noise=2), [-1, 1]),
        (AmbiguousBandit(), [1.1, 1.9]),
        (AmbiguousBandit(hidden=True, slip=0.3), [1.3, 1.7]),
    ],
)
def test_the_exact_optimum_is_as_stated_and_play_agrees(env, first_values):
    assert solve(env)[0] == pytest.approx(first_values)
    for first, value in enumerate(first_values):
        result = rl.evaluate(lambda seen, first=first: first if seen == 0 else 1, env, episodes=500, seed=0)
        assert abs(result.mean - value) <= 4 * result.std / 500**0.5 + 1e-9


@pytest.mark.parametrize("env", [SHORTCUT, DELAYED, BANDIT, lambda: DelayedEffect(length=30, noise=2)])
def test_the_doctor_finds_nothing_in_the_envs(env):
    assert {finding.level for finding in rl.doctor(env).findings} == {"ok"}


def test_delayed_chains_look_alike_and_the_score_leaves_out_the_noise():
    down, up = (rl.rollout(lambda _, a=action: a, DelayedEffect(noise=2), seed=0) for action in (0, 1))
    assert (down.observations[:-1], up.observations[:-1]) == ([0, 1, 2, 3, 4], [0, 1, 2, 3, 5])
    result = rl.evaluate(lambda _: 1, DelayedEffect(noise=2), episodes=400, seed=0)
    assert set(result.scores) == {1}
    assert result.std == pytest.approx(2 * 3**0.5, rel=0.15)


@pytest.mark.parametrize(("hidden", "outcomes"), [(False, {1, 2}), (True, {1})])
def test_the_bandit_can_hide_its_outcome(hidden, outcomes):
    env = AmbiguousBandit(hidden=hidden, slip=0)
    assert {rl.rollout(lambda _, a=action: a, env, seed=0).observations[1] for action in (0, 1)} == outcomes


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: Shortcut(length=0), "length must be a whole number"),
        (lambda: DelayedEffect(length=10**6), "100 at most"),
        (lambda: Shortcut(slip=2), "from 0 to 1"),
        (lambda: DelayedEffect(noise=float("nan")), "standard deviation"),
        (lambda: AmbiguousBandit(hidden="no"), "True or False"),
        (lambda: Shortcut().step(-1), r"0 \(advance\) or 1 \(jump\)"),
        (lambda: rl.Hindsight(SHORTCUT, add=3, prev=2), "Raise prev to 3"),
        (lambda: rl.Hindsight(SHORTCUT, return_range=(1, 1)), "low < high"),
        (lambda: rl.Hindsight(SHORTCUT, return_range=4), "low < high"),
        (lambda: rl.Hindsight(SHORTCUT, conditioning="states"), "Did you mean 'state'"),
        (lambda: rl.Hindsight("CartPole-v1"), "discrete observations.*ActorCritic"),
        (lambda: rl.PolicyGradient("Pendulum-v1"), "continuous.*SAC"),
        (lambda: rl.Hindsight(SHORTCUT, conditioning="return", bins=10**7), "limit is.*ActorCritic"),
    ],
)
def test_bad_input_is_explained(attempt, words):
    with pytest.raises(rl.RlcourseError, match=words):
        attempt()


# The equations


@pytest.mark.parametrize(("n_steps", "expected"), [(1, [6, 12, 8]), (2, [7, 6, 8]), (3, [4, 6, 8]), (None, [4, 6, 8])])
def test_n_step_returns_by_hand(n_steps, expected):
    returns = policy_gradient.n_step_returns(np.array([1.0, 2, 4]), np.array([10.0, 20, 8]), 0.5, n_steps)
    assert returns.tolist() == expected


def test_hindsights_equations_by_hand():
    logits = hindsight.update_hindsight(np.zeros((3, 2)), 1, np.array([2.0, 0, 1]), 0.4)
    assert logits == pytest.approx(np.array([[-0.4, 0.4], [0, 0], [-0.2, 0.2]]))
    h, pi = np.array([[0.75, 0.25], [0, 1]]), np.array([0.75, 0.25])
    assert hindsight.hindsight_values(np.array([1.0, 2]), np.array([6.0, 4]), h, pi, 0.5).tolist() == [4, 9]
    assert hindsight.return_advantage(np.array([2.0, -3]), np.full(2, 0.5), np.array([1, 0.25])).tolist() == [1, 3]
    assert hindsight.return_bins(np.array([-1e30, -0.6, 0, 0.6, 1.5, 9]), -1.5, 1.5, 3).tolist() == [0, 0, 1, 2, 2, 2]


def test_both_gradients_match_finite_differences():
    logits, q = np.random.default_rng(0).normal(size=(2, 4))
    pi = softmax(logits)
    slopes = (softmax(logits + 1e-6 * np.eye(4)) @ q - pi @ q) / 1e-6
    assert hindsight.all_actions_gradient(pi, q) == pytest.approx(slopes, abs=1e-5)
    sampled = policy_gradient.taken_action_gradient(np.tile(pi, (4, 1)), np.arange(4), q)
    assert pi @ sampled == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("gamma", [1.0, 0.6])
@pytest.mark.parametrize("env", [Shortcut(), DelayedEffect(), AmbiguousBandit()])
def test_with_the_true_h_state_hindsight_is_unbiased(env, gamma):
    policy, shown = softmax(np.random.default_rng(0).normal(size=(len(env.means), 2))), np.array(env.shown)
    joint, episodes = np.zeros((env.observation_space.n, 2)), list(paths(env, policy))
    for chance, states, actions in episodes:
        joint[shown[states[1:]], actions[0]] += chance * gamma ** np.arange(1, len(states))
    mean = 0
    for chance, states, _ in episodes:
        later, rewards = hindsight.what_followed(shown[[*states, states[-1]]], env.means[states], 0)
        h = joint[later] / joint[later].sum(axis=1, keepdims=True)
        mean += chance * hindsight.hindsight_values(np.full(2, env.means[0]), rewards, h, policy[0], gamma)
    assert mean == pytest.approx(solve(env, policy, gamma)[0])


@pytest.mark.parametrize(("env", "unbiased"), [(AmbiguousBandit(), True), (DelayedEffect(), False)])
def test_return_hindsight_is_unbiased_only_if_every_action_can_reach_every_return(env, unbiased):
    policy = np.tile([0.3, 0.7], (len(env.means), 1))
    chances, returns, firsts = np.array([(p, env.means[s].sum(), a[0]) for p, s, a in paths(env, policy)]).T
    h = np.array([np.average(firsts == a, weights=chances * (returns == g)) for g, a in zip(returns, firsts)])
    estimates = hindsight.return_advantage(returns, policy[0, firsts.astype(int)], h)
    means, q = [np.average(estimates, weights=chances * (firsts == a)) for a in (0, 1)], solve(env, policy)[0]
    assert np.allclose(means, q - policy[0] @ q) == unbiased


# The agents


def test_h_learns_the_posterior_with_later_visits_discounted():
    """Action 0 reaches state 1 at once, and action 1 a step later. At gamma 0.25, the odds are 4 to 1."""
    agent = rl.Hindsight(Shortcut(), gamma=0.25, step_size=0, hindsight_step_size=0.2)
    for action, states in [(0, [0, 1, 3]), (1, [0, 2, 1, 3])] * 400:
        for t, (state, following) in enumerate(zip(states, states[1:])):
            agent.learn(rl.Transition(state, action, 0.0, following, following == 3, first=t == 0))
    assert agent.hindsight(0, 1) == pytest.approx([0.8, 0.2], abs=0.01)
    assert agent.hindsight(0, 2)[1] > 0.95


def test_h_learns_which_action_explains_a_return():
    agent = rl.Hindsight(DELAYED, seed=100, conditioning="return", pre=100)
    train(agent, DELAYED, episodes=100)
    assert agent.hindsight(0, 1.0)[1] > 0.9 and agent.hindsight(0, -1.0)[0] > 0.9


@every_agent
def test_it_learns_the_shortcut_on_its_preset(make):
    agent = make(SHORTCUT, seed=100)
    history = rl.train(agent, SHORTCUT, progress=False)
    assert agent.probabilities(0)[1] > 0.9
    assert history.eval_returns[0] < history.eval_returns[-1] == 0
    assert rl.render_episode(agent, SHORTCUT, seed=0, overlay=True).total_reward == 0


@every_agent
def test_the_doctor_passes_it(make):
    assert {finding.level for finding in rl.doctor(agent=make, steps=300).findings} == {"ok"}


def test_state_hindsight_credits_the_value_of_a_truncated_future():
    for terminated, moves in [(True, False), (False, True)]:
        agent = rl.Hindsight(SHORTCUT)
        agent.values[3] = 10.0
        agent.learn(rl.Transition(0, 1, 0.0, 3, terminated, not terminated, first=True))
        assert (agent.probabilities(0)[1] > 0.5) == moves


class OnlyTwoOfThree(gym.Wrapper):
    """Offers a third action, and never allows it."""

    def __init__(self):
        super().__init__(Shortcut())
        self.action_space = gym.spaces.Discrete(3)

    def reset(self, **options):
        return self.env.reset(**options)[0], {"legal_actions": [0, 1]}

    def step(self, action):
        return *self.env.step(action)[:4], {"legal_actions": [0, 1]}  # Shortcut raises on action 2.


@every_agent
def test_an_illegal_action_is_never_taken_or_learned_about(make):
    agent = make(OnlyTwoOfThree(), seed=100)
    agent.logits[:, 2] = 5.0
    train(agent, OnlyTwoOfThree(), episodes=100)
    assert (agent.logits[:, 2] == 5).all()
    assert agent.logits[:, :2].sum(axis=1) == pytest.approx(0, abs=1e-9)  # As in a softmax over those two alone.
    assert (agent.act(0, legal=[0, 1]), agent.act(0, legal=[0])) == (1, 0)


@every_agent
def test_a_seed_fixes_the_run_with_or_without_evaluations_and_a_save(make, tmp_path):
    whole, halves, other = (make(BANDIT, seed=seed) for seed in (1, 1, 2))
    train(whole, BANDIT, episodes=40), train(other, BANDIT, episodes=40)
    train(halves, BANDIT, episodes=20, eval_every=7)
    loaded = rl.load(halves.save(tmp_path / "agent.zip"))
    assert np.array_equal(loaded.probabilities(0), halves.probabilities(0))
    train(loaded, BANDIT, episodes=20)
    assert same_tables(whole, loaded) and not same_tables(whole, other)


@every_agent
def test_several_envs_keep_their_episodes_apart(make):
    agent = make(DELAYED, seed=0, value_step_size=1.0)
    train(agent, DELAYED, episodes=30, num_envs=3)
    assert (agent.updates, agent.value(4), agent.value(5)) == (30, -1, 1)


def test_extra_episodes_have_their_own_phase_and_train_h_alone():
    agent = rl.Hindsight(DELAYED, seed=0, pre=3, add=2)
    train(agent, DELAYED, episodes=3, eval_every=4)
    assert [name for name, table in tables(agent).items() if table.any()] == ["hindsight_logits"]
    history = train(agent, DELAYED, episodes=6)
    assert "".join(episode.phase[0] for episode in history.episodes) == "hhhthhthh"
    assert agent.updates == 2


def test_with_prev_the_extra_episodes_are_replayed_and_not_played():
    calls = []

    def counted(*arguments):
        calls.append(1)
        return hindsight.update_hindsight(*arguments)

    history = train(rl.Hindsight(BANDIT, seed=0, add=2, prev=3, update_hindsight=counted), BANDIT, episodes=5)
    assert {episode.phase for episode in history.episodes} == {"train"}
    assert len(calls) == 2 * (5 + 1 + 4 * 2)  # Two steps each. After the first episode there is only one to replay.


@pytest.mark.parametrize("schedule", [{"pre": 2, "add": 2}, {"add": 2, "prev": 4}])
def test_a_resumed_run_keeps_its_schedule(schedule, tmp_path):
    whole, broken = (rl.Hindsight(DELAYED, seed=0, **schedule) for _ in range(2))
    train(whole, DELAYED, steps=100), train(broken, DELAYED, steps=30, out=tmp_path)
    resumed = rl.resume(tmp_path, steps=100, progress=False)
    assert same_tables(whole, resumed) and whole.history.episodes == resumed.history.episodes


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"hindsight_values": lambda *_: 0.0}, r"hindsight_values returned shape \(\)"),
        ({"update_hindsight": lambda logits, *_: logits * np.nan}, "update_hindsight returned NaN"),
        ({"what_followed": lambda states, rewards, t: (states, rewards)}, "two arrays of one length"),
        ({"conditioning": "return", "return_bins": lambda returns, *_: returns}, "ints from 0 to 5"),
    ],
)
def test_a_faulty_function_is_named(options, words):
    with pytest.raises(rl.RlcourseError, match=words):
        train(rl.Hindsight(SHORTCUT, seed=0, **options), SHORTCUT, episodes=3)


@pytest.mark.parametrize(("name", "chance_of_jumping"), [("hindsight", 0.761137), ("policy-gradient", 0.899471)])
def test_format_1_opens_whole(name, chance_of_jumping):
    agent = rl.load(Path(__file__).parents[1] / "fixtures" / "agents-v1" / f"{name}.zip")
    assert agent.probabilities(0)[1] == pytest.approx(chance_of_jumping, abs=1e-6)
    assert agent.act(0) == 1
    assert train(agent, SHORTCUT, steps=5).steps == 65


def test_they_train_in_a_sweep_without_tensorflow():
    code = f"""import sys, rlcourse as rl
rl.sweep(["hindsight", "policy-gradient"], {BANDIT!r}, steps=20, seeds=2, jobs=1, progress=False)
sys.exit("tensorflow" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
