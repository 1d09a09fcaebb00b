import pytest
from scipy import stats

import rlcourse as rl
from tests.training.two_player_envs import MoveAgain, Nim, perfect_nim

GAME = "rlcourse/TicTacToe-v0"


def first_empty(board):
    return list(board).index(0)


@pytest.mark.parametrize("names", [(0, 1), (1, -1), ("white", "black")])
def test_between_perfect_players_the_seat_decides(names):
    result = rl.match(perfect_nim, perfect_nim, Nim(names=names), games=6, opening_moves=0)
    assert [(game.seats[0], game.result) for game in result.games] == [("a", 1), ("b", 0)] * 3
    assert (result.wins, result.draws, result.losses, result.score) == (3, 0, 3, 0.5)


def test_a_player_may_move_twice():
    assert rl.match(lambda _: 1, lambda _: 0, MoveAgain, games=8, opening_moves=0).wins == 8


def test_openings_vary_come_in_pairs_and_repeat_with_the_seed():
    result = rl.match(first_empty, first_empty, GAME, games=40)
    openings = [tuple(game.moves[:2]) for game in result.games]
    assert openings[::2] == openings[1::2] and len(set(openings)) > 10
    assert result.score == 0.5
    assert result == rl.match(first_empty, first_empty, GAME, games=40)
    assert result != rl.match(first_empty, first_empty, GAME, 40, 1)


def test_an_opening_never_ends_the_game():
    asked = []
    rl.match(lambda left: asked.append(left) or 1, lambda left: asked.append(left) or 1, Nim, 10, opening_moves=9)
    assert len(asked) == 10


@pytest.mark.parametrize("move", [9, None, "a", 0.5, 0])
def test_an_illegal_move_loses(move):
    result = rl.match(lambda _: move, "random", GAME, games=4, opening_moves=0)
    assert result.losses == 4 and all("illegal" in game.forfeit for game in result.games)
    assert len(result.replay(0)) == len(result.games[0].moves) + 1


def test_search_beats_random_play_and_the_interval_is_wilsons():
    assert rl.match(rl.MCTS(GAME, seed=0, simulations=30), "random", GAME, games=20).score > 0.7
    result = rl.match(perfect_nim, "random", Nim(10), games=50)
    assert result.interval == pytest.approx(stats.binomtest(result.wins, 50).proportion_ci(method="wilson"), abs=1e-4)


@pytest.mark.parametrize(
    ("env", "b", "words"),
    [
        ("CartPole-v1", "random", "one player"),
        (Nim(9, names="abc"), "random", "two players at most"),
        (Nim, "x", "'x'"),
    ],
)
def test_what_is_no_match_is_refused(env, b, words):
    with pytest.raises(rl.RlcourseError, match=words):
        rl.match("random", b, env)
