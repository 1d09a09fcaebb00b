import gymnasium as gym
import keras
import numpy as np
import pytest
from gymnasium import spaces

import rlcourse as rl
from rlcourse.agents.alpha_zero import noisy_priors, policy_loss, value_targets, visit_policy
from rlcourse.envs.tic_tac_toe import board_of, perfect_moves

GAME, CONNECT_FOUR = "rlcourse/TicTacToe-v0", "rlcourse/ConnectFour5x6-v0"
SMALL = {"simulations": 8, "hidden": (32,), "update_every": 32, "batch_size": 32, "gradient_steps": 8}


class Stones(gym.Env):
    """Take 1 or 2 stones, and the last one wins the prize. Whoever leaves 4 moves again.

    So the mover loses at 3, and wins at 1, 2, 4, 5 and 6: from 5 and 6 by leaving 4, from 5 also by leaving 3.
    A coin, which changes nothing, is tossed after each move.
    """

    observation_space = spaces.Dict({"left": spaces.Discrete(7), "coin": spaces.MultiDiscrete([2])})
    action_space = spaces.Discrete(2, start=1)

    def __init__(self, prize=1.0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.player = (options or {}).get("left") or int(self.np_random.integers(3, 7)), 0
        return self.view()

    def step(self, action):
        assert action <= self.left
        self.left -= action
        self.player = self.player if self.left == 4 else 1 - self.player
        observation, info = self.view()
        return observation, self.prize * (self.left == 0), self.left == 0, False, info

    def view(self):
        info = {"player": self.player, "action_mask": np.array([self.left >= 1, self.left >= 2])}
        return {"left": self.left, "coin": self.np_random.integers(2, size=1)}, info


def stones(left):
    return {"left": left, "coin": np.array([0])}


def trained(env, steps, **options):
    agent = rl.AlphaZero(env, seed=0, **SMALL | options)
    rl.train(agent, env, steps=steps, num_envs=8, eval_every=0)
    return agent


def test_value_targets_change_sign_only_when_the_turn_passes():
    rewards, players, searched = np.array([0.0, 0.0, 1.0]), np.array([0, 1, 1, 0]), np.array([0.2, 0.4, 0.6])
    assert value_targets(rewards, players, searched, np.ones(3), 0.0, 0.5) == pytest.approx([-0.25, 0.5, 1])
    assert value_targets(rewards, players, searched, np.array([0.5, 0, 1]), 2.0, 1.0) == pytest.approx([-0.1, 0.4, -1])


def test_the_policy_equations():
    assert visit_policy(np.array([1, 3, 0]), 0.5) == pytest.approx([0.1, 0.9, 0])
    noisy = noisy_priors(np.array([1.0, 0.0]), 0.25, 1.0, np.random.default_rng(0))
    assert noisy.sum() == pytest.approx(1) and 0 < noisy[1] <= 0.25
    loss = policy_loss(np.log([[0.25, 0.75]]), np.array([[0.5, 0.5]]))
    assert loss.numpy() == pytest.approx([-np.log(0.25 * 0.75) / 2])


@pytest.mark.parametrize("prize", [1.0, pytest.param(500.0, marks=pytest.mark.slow)])
def test_it_learns_a_game_with_chance_and_a_second_move_and_saves_what_it_knows(prize, tmp_path):
    agent = rl.load(trained(lambda: Stones(prize), 800, learning_rate=0.01).save(tmp_path / "agent.zip"))
    assert [agent.act(stones(left)) for left in (2, 4, 6)] == [2, 1, 2]
    assert agent.value(stones(3)) < -0.5 * prize and agent.value(stones(6)) > 0.5 * prize
    assert agent.probabilities(stones(6))[1] > 0.6
    assert agent.act(stones(2), legal=[1]) == 1 and list(agent.probabilities(stones(2), legal=[1])) == [1, 0]
    assert agent.export()(agent.encode(stones(6))[None]).shape == (1, 2)


def test_a_search_takes_a_win_leaves_the_env_alone_and_is_random_only_when_exploring():
    env, agent = gym.make(GAME, opponent=None), rl.AlphaZero(GAME, seed=0, simulations=64)
    position = env.reset(options={"board": "XX.OO...."})
    first, second = (agent.search(env, *position) for _ in range(2))
    assert (first.action, first.visits.sum(), env.unwrapped.board) == (2, 64, "XX.OO....")
    assert list(first.priors) == list(second.priors) != list(agent.search(env, *position, explore=True).priors)
    assert any("P 0.20" in text.get_text() for text in rl.plot_tree(first).axes[0].texts)


def test_a_connect_four_tree_shows_its_boards():
    env = gym.make("rlcourse/ConnectFour-v0", rows=2, columns=4, opponent=None)
    tree = rl.MCTS(env, seed=0, simulations=8).search(env, *env.reset(options={"board": ".... .X.."}))
    assert {"· · · ·\n· X · ·", "· O · ·\n· X · ·"} <= {text.get_text() for text in rl.plot_tree(tree).axes[0].texts}


def test_a_bundled_id_is_self_play_in_which_games_share_the_passes_of_the_network():
    agent, sizes, players = rl.AlphaZero(CONNECT_FOUR, seed=0, simulations=4, update_every=10_000), [], set()
    predict = agent.predict
    agent.predict = lambda batch: sizes.append(len(batch)) or predict(batch)

    class Watch(rl.Callback):
        def on_step(self, run, transition):
            players.add((transition.player, transition.next_player))

    rl.train(agent, CONNECT_FOUR, steps=160, num_envs=16, eval_every=0, callbacks=[Watch()])
    assert players == {(0, 1), (1, 0)}
    assert len(sizes) < 160 * 4 / 2 and max(sizes) == 16


def test_your_own_model_and_equations_are_used_and_checked():
    model = keras.Sequential([keras.Input((9,)), keras.layers.Dense(3, kernel_initializer="zeros")])
    model.layers[0].bias.assign([0.0, np.log(3), 0.5])
    env = Stones()
    position = env.reset(seed=0, options={"left": 6})
    agent = rl.AlphaZero(env, model=model, puct=lambda values, visits, priors, c: -priors)
    tree = agent.search(env, *position)
    assert tree.priors == pytest.approx([0.25, 0.75]) and list(tree.visits) == [32, 0]
    assert agent.value(position[0]) == 0.5
    with pytest.raises(rl.RlcourseError, match="Your puct returned None"):
        rl.AlphaZero(env, puct=lambda *_: None).search(env, *position)


def test_what_it_cannot_do_is_refused_with_the_fix():
    with pytest.raises(rl.RlcourseError, match="needs discrete actions"):
        rl.AlphaZero("Pendulum-v1")
    with pytest.raises(rl.RlcourseError, match=r"rlcourse\.train"):
        rl.AlphaZero(Stones).learn(rl.Transition(stones(1), 1, 1.0, stones(0), True))


@pytest.mark.slow
def test_a_run_resumes_with_its_memory_and_its_self_play(tmp_path):
    agent = rl.AlphaZero(CONNECT_FOUR, seed=0, **SMALL)
    rl.train(agent, CONNECT_FOUR, steps=128, num_envs=4, eval_every=0, out=tmp_path)
    resumed = rl.resume(tmp_path, steps=256)
    assert (resumed.steps, len(resumed.memory)) == (256, 256) and resumed.updates > agent.updates > 0
    assert max(episode.length for episode in resumed.history.episodes) > 15  # One side alone has at most 15 moves.


@pytest.mark.slow
def test_it_learns_alone_too():
    def lake():
        return gym.make("FrozenLake-v1", desc=["SFH", "FFG"], is_slippery=False)

    agent = trained(lake, 1_000, learning_rate=0.01)
    assert rl.evaluate(agent.act, lake, episodes=1, seed=0).mean == 1


@pytest.mark.slow
def test_with_its_preset_it_never_loses_tic_tac_toe_to_minimax():
    agent, rng = rl.AlphaZero(GAME, seed=0), np.random.default_rng(0)
    rl.train(agent, GAME, eval_every=0)

    def minimax(observation):
        return rng.choice(perfect_moves(board_of(observation, np.count_nonzero(observation) % 2)))

    assert rl.match(agent, minimax, GAME, games=60, opening_moves=0).losses == 0
