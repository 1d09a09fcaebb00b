"""`rl.play`, driven by the messages that its page sends. tests/full has the page itself."""

import gymnasium as gym
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import rlcourse as rl
from rlcourse.envs.maze import MOVES, Maze

LEFT, RIGHT, UP, DOWN = "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"


@pytest.fixture
def play(monkeypatch):
    monkeypatch.setattr("rlcourse.render.play.game.get_ipython", object)
    monkeypatch.setattr("rlcourse.render.play.game.display", lambda _: None)
    return rl.play


def press(game, *held):
    return game.respond({"type": "step", "held": list(held)})


def actions(game, *presses):
    for held in presses:
        press(game, *held)
    game.respond({"type": "restart"})
    return np.array(game.episodes[-1].actions).tolist()


class Nim(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        self.left, self.player = 5, 0
        return self.left, {"player": 0}

    def step(self, action):
        self.left, self.player = max(0, self.left - action), 1 - self.player
        return self.left, float(self.left == 0), self.left == 0, False, {"player": self.player}


def test_outside_a_notebook_it_says_so():
    with pytest.raises(rl.RlcourseError, match="needs a notebook"):
        rl.play("CartPole-v1")


def test_an_episode_is_the_one_that_those_actions_give_and_can_be_drawn(play):
    env = gym.make("CartPole-v1")
    game = play(env, seed=3)
    while not press(game, RIGHT)["over"]:
        assert not game.episodes
    press(game, RIGHT)
    [episode], same = game.episodes, rl.rollout(lambda _: 1, "CartPole-v1", seed=3)
    assert np.array_equal(episode.observations, same.observations) and episode.terminated
    assert list(game.clip()) == list(rl.render_episode(lambda _: 1, "CartPole-v1", seed=3))
    assert env.unwrapped.state is None


def test_a_restart_keeps_what_was_played(play):
    game = play("CartPole-v1")
    game.respond({"type": "restart"})
    assert actions(game, [], [], [RIGHT, LEFT], [LEFT, RIGHT]) == [0, 1, 0, 1]
    assert [(len(episode), episode.truncated) for episode in game.episodes] == [(4, True)]
    assert len(game.clip(0)) == 5


def test_a_game_of_turns_waits_for_one_of_its_keys(play):
    game = play(Maze("S..\n..G"))
    assert press(game)["fps"] == 0
    taken = actions(game, ["x"], [RIGHT], [DOWN], [LEFT], [UP])
    assert [list(MOVES)[action] for action in taken] == ["right", "down", "left", "up"]


@pytest.mark.parametrize(
    "space, keys, presses, expected",
    [
        (gym.spaces.Box(-2, 3, (2,)), None, [[], [LEFT, UP]], [[0, 0], [-2, 3]]),
        (gym.spaces.Box(-2, 3, (1,)), {"A": 0.5, None: [-1]}, [["a"], []], [[0.5], [-1]]),
        (gym.spaces.MultiDiscrete([3, 2]), None, [["2", "3"], []], [[2, 1], [0, 0]]),
        (gym.spaces.MultiBinary(2), None, [["2"]], [[0, 1]]),
        (gym.spaces.Discrete(3), {"up": 1, ("up", "space"): 2}, [[UP], [" ", UP], []], [1, 2, 0]),
    ],
)
def test_keys_give_actions(play, space, keys, presses, expected):
    env = gym.wrappers.TransformAction(gym.make("MountainCar-v0"), lambda _: 1, space)
    assert actions(play(env, keys=keys), *presses) == expected


def test_a_board_game_is_clicked_against_the_opponent(play):
    game = play(gym.make("rlcourse/ConnectFour-v0", seat=0), lambda _: 6)
    screens = [game.respond({"type": "step", "move": 0}) for _ in range(4)]
    assert screens[0]["board"].endswith("X.....O") and screens[-1]["status"] == "You win."
    assert screens[-1]["winning"] == [14, 21, 28, 35] and game.episodes[0].rewards.tolist() == [0, 0, 0, 1]


def test_any_game_for_two_takes_an_opponent_who_starts_every_other_game(play):
    game = play(Nim, rl.MCTS(Nim, seed=0))
    press(game, "1")
    assert "return -1" in press(game, "1")["status"]
    assert game.episodes[0].actions == [1, 1, 1, 2]
    assert game.respond({"type": "restart"})["status"].startswith("Step 1,")


def test_an_error_in_a_step_is_shown_on_the_page(play):
    game = play(gym.make("rlcourse/TicTacToe-v0", seat=0), lambda _: 1 / 0)
    screen = game.respond({"type": "step", "move": 0})
    assert screen["over"] and "ZeroDivisionError" in screen["status"]
    assert not game.respond({"type": "restart"})["over"]


@pytest.mark.parametrize(
    "options, said",
    [
        ({"keys": {"a": 2}}, "not in the action space"),
        ({"keys": {"Enter": 0}}, "one character"),
        ({"keys": ["a", "d"]}, "dict"),
        ({"fps": -1}, "fps"),
        ({"opponent": lambda _: 0}, "game for two"),
    ],
)
def test_bad_input_is_named(play, options, said):
    with pytest.raises(rl.RlcourseError, match=said):
        play("CartPole-v1", **options)


@pytest.mark.slow
def test_a_notebook_runs_on_and_keeps_one_still_picture_for_each_cell():
    sources = ["import rlcourse as rl\nrl.play('CartPole-v1')", "game = rl.play('rlcourse/ConnectFour-v0')", "game"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    for cell in NotebookClient(notebook, timeout=120).execute().cells:
        [output] = [output for output in cell.outputs if "data" in output]
        assert output.data["text/html"].startswith("<img") and "application/vnd.jupyter.widget-view+json" in output.data
