import numpy as np
import pytest

import rlcourse as rl
from rlcourse.agents.base.registry import AGENTS, agent_class
from rlcourse.grading.projects.evaluating import evaluate_agents
from rlcourse.memory.rollouts import Rollout
from tests.training.two_player_envs import MoveAgain, Nim, perfect_nim

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("kind", "options", "num_envs"),
    [
        ("QLearning", {}, 1),
        ("SARSA", {}, 3),
        pytest.param("DQN", {}, 1, marks=slow),
        pytest.param("DQN", {"replay": "episodic"}, 4, marks=slow),
        pytest.param("DQN", {"replay": "prioritized", "n_steps": 1}, 4, marks=slow),
        pytest.param("PPO", {}, 4, marks=slow),
        pytest.param("ActorCritic", {}, 4, marks=slow),
    ],
)
def test_each_learner_plays_for_its_own_side(kind, options, num_envs):
    cases = [(Nim, {4: 0, 2: 1}), (lambda: Nim(5, last_stone=-1.0), {5: 0, 3: 1, 2: 0}), (MoveAgain, {0: 1, 1: 1})]
    for env, right in cases:
        agent = getattr(rl, kind)(env, seed=0, **options)
        rl.train(agent, env, steps=5_000, num_envs=num_envs, eval_every=0, explain=False)
        assert {state: agent.act(state) for state in right} == right


@pytest.mark.parametrize("replay", ["uniform", "episodic"])
def test_n_step_items_follow_the_turns(replay):
    agent = rl.DQN(MoveAgain, seed=0, n_steps=3, gamma=0.5, replay=replay)
    for t, (player, then, reward) in enumerate([(0, 0, 1.0), (0, 1, 2.0), (1, 1, 8.0)]):
        agent.learn(rl.Transition(t, 0, reward, t + 1, False, t == 2, player=player, next_player=then))
    drawn = agent.replay.draw(np.random.default_rng(0))
    assert set(zip(drawn["reward"].ravel(), drawn["discount"].ravel())) == {(0, -0.125), (-2, -0.25), (8, 0.5)}


def test_a_rollout_saved_without_turns_is_of_one_player():
    agent = rl.PPO(Nim, seed=0)
    steps = rl.Steps([rl.Transition(4, 0, 0.0, 3, False, next_player=1)], agent.env_info)
    agent.memory.add(steps)
    later = Rollout(agent.encode, agent.wiring.taken, None)
    later.restore({key: value for key, value in agent.memory.state().items() if key != "turn_passes"})
    later.add(steps)
    assert later.take()["turn_passes"].tolist() == [False, True]


def test_values_start_around_zero():
    agent = rl.DQN(Nim, seed=0)
    rl.train(agent, Nim, steps=1_000, eval_every=0)
    values = agent.init_reports[0].layers[-1]
    assert abs(values.bias) < 0.1 and values.gain > 0.8


def test_the_other_agents_refuse():
    able = {name for name in AGENTS if agent_class(name).plays_to_win}
    assert able - {"alpha-zero"} == {"q-learning", "sarsa", "dqn", "ppo", "actor-critic", "mcts"}
    for agent in (rl.PolicyGradient(Nim), rl.CrossEntropy(Nim), rl.PPO(Nim, recurrent=True)):
        with pytest.raises(rl.RlcourseError, match="two players.*Use QLearning"):
            rl.train(agent, Nim, steps=50, eval_every=0)


def test_a_third_player_is_refused_unless_the_agent_is_your_own():
    class Own(rl.Agent):
        def act(self, observation, *, explore=False, legal=None):
            return 0

        def learn(self, transition):
            turns.append(transition.player + transition.next_player)

    env, turns = Nim(9, names="abc"), []
    with pytest.raises(rl.RlcourseError, match="two players at most"):
        rl.train(rl.QLearning(env), env, steps=50, eval_every=0)
    rl.train(Own(env), env, steps=3, eval_every=0)
    assert turns == ["ab", "bc", "ca"]


def test_an_observation_that_hides_the_turn_is_refused():
    class FirstWantsItEmpty(Nim):
        def step(self, action):
            mover = self.turn
            left, reward, *rest = super().step(action)
            return left, -reward if mover else reward, *rest

    with pytest.raises(rl.RlcourseError, match="whose turn"):
        rl.train(rl.QLearning(FirstWantsItEmpty, seed=0), FirstWantsItEmpty, steps=3_000)


def test_a_position_under_the_same_key_is_not_a_player():
    class Walker(Nim):
        def step(self, action):
            return *super().step(action)[:4], {"player": np.array([self.left, 0])}

    assert set(rl.train(rl.PolicyGradient(Walker, seed=0), Walker, steps=50).returns) == {1}


def test_an_evaluation_is_the_agents_own_result():
    assert rl.evaluate(perfect_nim, Nim, episodes=4, opponent=perfect_nim).returns == [1, -1, 1, -1]
    assert rl.evaluate(lambda _: 0, MoveAgain, opponent=lambda _: 1).mean == -1
    against_random = rl.evaluate(perfect_nim, Nim, episodes=40, seed=0).returns
    assert set(against_random[::2]) == {1} and set(against_random[1::2]) == {1, -1}
    assert rl.rollout(perfect_nim, Nim(3)).total_reward == -1
    with pytest.raises(rl.RlcourseError, match="one player"):
        rl.evaluate(lambda _: 0, "CartPole-v1", opponent="random")


def test_the_record_and_the_review_of_a_run(capsys):
    agent = rl.QLearning(Nim(9), seed=0)
    history = rl.train(agent, Nim(9), steps=6_000, eval_every=1_000)
    assert set(history.returns) == {1, -1}
    assert history.eval_returns[0] < 0.5 < history.eval_returns[-1] and history.best_step == 6_000
    assert capsys.readouterr().err == ""
    history = rl.train(rl.QLearning(Nim(9), seed=0, step_size=0.0), Nim(9), steps=2_000)
    assert "no better than random" in capsys.readouterr().err


def test_a_resumed_run_goes_on_with_self_play(tmp_path):
    agent = rl.DQN(Nim, seed=0)
    rl.train(agent, Nim, steps=200, out=tmp_path)
    history = rl.resume(tmp_path, env=Nim, steps=400).history
    assert history.steps == 400 and {len(each.returns) for each in history.evaluations.values()} == {100}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_pettingzoo_game():
    game = pytest.importorskip("pettingzoo.classic.tictactoe.tictactoe")
    with pytest.raises(rl.RlcourseError, match="from_pettingzoo"):
        rl.DQN(game.env())
    env = rl.from_pettingzoo(game.env())
    assert env.reset(seed=0)[1]["player"] == 0
    results = [env.step(square) for square in (0, 3, 1, 4, 8, 5)]
    assert [result[1:3] for result in results] == [(0, False)] * 5 + [(1, True)]
    assert results[0][4]["player"] == 1 and results[0][4]["action_mask"].tolist() == [0] + [1] * 8
    agent = rl.QLearning(env, seed=0)
    rl.train(agent, env, steps=6_000, eval_episodes=4, explain=False)
    assert rl.match(agent, "random", env, games=100, opening_moves=0).interval[0] > 0.5


@pytest.mark.parametrize(
    ("members", "words"),
    [({"possible_agents": "ab"}, "at the same time"), ({"possible_agents": "abc", "agent_iter": iter}, "3 agents")],
)
def test_other_multi_agent_envs_are_told_what_they_are(members, words):
    env = type("Many", (), {"step": print, **members})()
    for use in (rl.from_pettingzoo, rl.QLearning):
        with pytest.raises(rl.RlcourseError, match=words):
            use(env)


def test_the_sandboxed_evaluation_refuses_two_players(tmp_path):
    with pytest.raises(rl.RlcourseError, match="rlcourse tournament"):
        evaluate_agents(tmp_path, "tests.training.two_player_envs:Nim", tmp_path / "out", workers=None)
