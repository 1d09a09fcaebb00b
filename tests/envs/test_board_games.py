import copy

import gymnasium as gym
import numpy as np
import pytest

import rlcourse as rl
from rlcourse.core.environments.games import GAMES, two_player
from rlcourse.envs.connect_four import ConnectFour
from rlcourse.envs.tic_tac_toe import board_of, perfect_moves

FOUR, THREE = "rlcourse/ConnectFour5x6-v0", "rlcourse/TicTacToe-v0"


def has_line(cells, length):
    rows, columns = cells.shape
    return any(
        all(
            0 <= r + i * down < rows and 0 <= c + i * across < columns and cells[r + i * down, c + i * across]
            for i in range(length)
        )
        for r, c in np.argwhere(cells)
        for down, across in [(0, 1), (1, 0), (1, 1), (1, -1)]
    )


def random_game(env, seed):
    rng, (observation, info), over, seen = np.random.default_rng(seed), env.reset(seed=seed), False, []
    while not over:
        observation, reward, over, _, info = env.step(rng.choice(np.flatnonzero(info["action_mask"])))
        seen.append(observation.tolist())
    return seen, reward


@pytest.mark.parametrize("rows, columns, connect", [(6, 7, 4), (5, 6, 4), (4, 2, 3), (1, 5, 2), (4, 1, 2), (3, 8, 5)])
def test_connect_four_agrees_with_a_plain_grid(rows, columns, connect):
    env, rng = ConnectFour(rows=rows, columns=columns, connect=connect, opponent=None), np.random.default_rng(0)
    for _ in range(20):
        grid, player, over = np.full((rows, columns), -1), 0, False
        env.reset()
        while not over:
            column = rng.choice(np.flatnonzero(grid[0] < 0))
            grid[np.flatnonzero(grid[:, column] < 0)[-1], column] = player
            observation, reward, over, _, info = env.step(column)
            won, player = has_line(grid == player, connect), 1 - player
            assert (reward, over, info["player"]) == (won, won or (grid >= 0).all(), player)
            assert observation in env.observation_space
            assert (observation == (grid == player) + 2 * (grid == 1 - player)).all()
            assert (info["action_mask"] == ((grid[0] < 0) & (not won))).all()
        assert (len(env.winning_squares(env.board)) >= connect) == won


@pytest.mark.parametrize(
    "board, reply",
    [("..... ..... ..... OO... XX...", 3), ("..... ..... O.... O...X O..XX", 0)],
    ids=["blocks", "wins sooner than it blocks"],
)
def test_the_blocker(board, reply):
    env = ConnectFour(rows=5, columns=5, opponent="blocker")
    for seed in range(10):
        env.reset(seed=seed, options={"board": board})
        before = env.board[reply::5].count("O")
        env.step(2)
        assert env.board[reply::5].count("O") == before + 1


def test_a_full_column_forfeits_for_either_side():
    env = ConnectFour(rows=2, columns=4, opponent=lambda _: 0, seat=0)
    env.reset()
    env.step(0)
    twin = copy.deepcopy(env)
    _, reward, over, _, info = env.step(0)
    assert (reward, over, info["illegal_move"]) == (-1, True, True)
    _, reward, over, _, info = twin.step(1)
    assert (reward, over, info["opponent_illegal_move"]) == (1, True, True)


@pytest.mark.parametrize(
    "misuse, said",
    [
        (lambda: ConnectFour(rows=0), "rows"),
        (lambda: ConnectFour(columns=21), "at most"),
        (lambda: ConnectFour(connect=8), "does not fit"),
        (lambda: ConnectFour(opponent="minimax"), "blocker"),
        (lambda: ConnectFour(opponent=3), "cannot be the opponent"),
        (lambda: ConnectFour(opponent=rl.MCTS(THREE)), "was made for"),
        (lambda: ConnectFour(opponent=lambda _: 7, seat=1).reset(), "opponent's action"),
        (lambda: ConnectFour().reset(options={"board": "X" + "." * 41}), "nothing under it"),
    ],
)
def test_bad_input_is_named(misuse, said):
    with pytest.raises(rl.RlcourseError, match=said):
        misuse()


@pytest.mark.parametrize("name", GAMES)
def test_two_player_takes_the_opponent_away(name):
    env = two_player(name)()
    env.reset(seed=0)
    assert [env.step(0)[4]["player"], env.step(1)[4]["player"]] == [1, 0]
    assert two_player(env) is env and two_player("CartPole-v1") == "CartPole-v1"


def test_connect_four_passes_the_doctor():
    assert {finding.level for finding in rl.doctor(FOUR).findings} == {"ok"}


def test_a_function_sees_the_board_from_its_own_side():
    def perfect(observation):
        return perfect_moves(board_of(observation, np.count_nonzero(observation) % 2))[0]

    env = gym.make(THREE, opponent=perfect)
    assert {random_game(env, seed)[1] for seed in range(40)} == {-1, 0}


def test_a_searching_opponent_wins_is_fixed_by_the_seed_and_is_left_as_it_was():
    agent = rl.MCTS(FOUR, seed=0, simulations=30)
    env, state = gym.make(FOUR, opponent=agent), agent.rng.bit_generator.state
    games = [random_game(env, seed) for seed in range(8)]
    assert np.mean([reward for _, reward in games]) < -0.5
    assert agent.rng.bit_generator.state == state
    agent.rng.random()
    assert random_game(copy.deepcopy(env), 3) == games[3]


def test_copies_share_the_agent_and_each_keeps_its_own_memory_of_the_game():
    class Counting(rl.Actor):
        moves = 0

        def act(self, observation, legal):
            return legal[self.moves % len(legal)]

        def observe(self, transition):
            self.moves += 1

    class Uncopyable(rl.Agent):
        def make_actor(self, env, **options):
            return Counting(self, env, **options)

        def __deepcopy__(self, memo):
            raise AssertionError("copied")

    env = gym.make(FOUR, opponent=Uncopyable(FOUR), seat=0)
    env.reset()
    env.step(5)
    for each in (copy.deepcopy(env), gym.make(env.spec), env):
        if not each.unwrapped.board.strip("."):
            each.reset()
            each.step(5)
        each.step(5)
        assert each.step(5)[0][-1].tolist() == [2, 2, 2, 0, 0, 1]
    assert rl.rollout(rl.MCTS(env, seed=0, simulations=10), env, seed=0).terminated


@pytest.mark.slow
def test_a_network_plays_as_its_model_does_and_does_not_learn():
    import keras

    model = keras.Sequential([keras.Input((5, 6)), keras.layers.Flatten(), keras.layers.Dense(6, "linear", False)])
    model.set_weights([np.tile(np.arange(6.0), (30, 1))])
    env = gym.make(FOUR, opponent=model, seat=0)
    env.reset()
    assert env.step(0)[0][-1].tolist() == [1, 0, 0, 0, 0, 2]

    rival = rl.DQN(FOUR, seed=0)
    before, env = rival.snapshot(), gym.make(FOUR, opponent=rival)
    rl.train(rl.QLearning(THREE, seed=0), gym.make(THREE, opponent=rl.QLearning(THREE, seed=1)), steps=200)
    rl.train(rl.DQN(env, seed=1), env, steps=300, eval_episodes=2)
    assert rival.snapshot().equals(before)
