"""Tic-tac-toe, for two players or against an opponent, and its exact solution.

A board is a string of nine characters, row by row: "X...O...X". X is player 0 and moves first.
"""

from collections.abc import Iterable
from functools import cache

import gymnasium as gym
import numpy as np

from rlcourse.envs.board_game import EMPTY, MARKS, BoardGame, turn
from rlcourse.envs.canvas import BLUE, FAINT, GREY, RED, Canvas

LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


@cache
def winning_line(board: str) -> tuple[int, int, int] | None:
    return next(((a, b, c) for a, b, c in LINES if board[a] == board[b] == board[c] != EMPTY), None)


@cache
def legal_moves(board: str) -> tuple[int, ...]:
    """Return the empty squares, or none once the game is over."""
    return () if winning_line(board) else tuple(square for square in range(9) if board[square] == EMPTY)


@cache
def after(board: str, square: int) -> str:
    return board[:square] + MARKS[turn(board)] + board[square + 1 :]


@cache
def minimax(board: str) -> int:
    """Return the result for the player to move, if both play perfectly: 1, 0 or -1."""
    if winning_line(board):
        return -1  # The last move won.
    return max((-minimax(after(board, square)) for square in legal_moves(board)), default=0)


def perfect_moves(board: str) -> tuple[int, ...]:
    return tuple(square for square in legal_moves(board) if -minimax(after(board, square)) == minimax(board))


def board_of(observation: Iterable[int], player: int) -> str:
    """Return the board that `player` sees as `observation`."""
    return "".join((EMPTY, MARKS[player], MARKS[1 - player])[value] for value in observation)


class TicTacToe(BoardGame):
    """An action is a square, 0 to 8, row by row. Whoever acts is paid 1 for a win and -1 for a loss.

    opponent: replies within each step, so that the game has one player. It is "random", "minimax", an agent, a Keras
        model or a function. With None, two players take turns to call `step`.
    seat: against an opponent, 0 plays X and 1 plays O. None tosses a coin for each game.

    `info["player"]` is who acts next, and `info["action_mask"]` the empty squares. The observation is the board as
    that player sees it: 0 for empty, 1 for their own mark, 2 for the other's. Playing on a taken square forfeits
    the game, and sets `info["illegal_move"]`. `reset(options={"board": "X...O...X"})` starts from a position.
    """

    names, move_name = ("X", "O"), "square"
    strategies = {"random": BoardGame.legal_moves, "minimax": lambda game: perfect_moves(game.board)}

    def __init__(self, *, opponent: object = "random", seat: int | None = None, render_mode: str | None = None) -> None:
        self.observation_space = gym.spaces.MultiDiscrete([3] * 9)
        self.action_space = gym.spaces.Discrete(9)
        super().__init__(3, 3, 3, opponent, seat, render_mode)

    def square_for(self, move: int) -> int:
        return move

    def picture(self) -> np.ndarray:
        canvas = Canvas(240, 260)
        centres = [(50 + 70 * (square % 3), 75 + 70 * (square // 3)) for square in range(9)]
        for offset in (70, 140):
            canvas.draw.line((15 + offset, 40, 15 + offset, 250), fill=GREY, width=2)
            canvas.draw.line((15, 40 + offset, 225, 40 + offset), fill=GREY, width=2)
        for square, (x, y) in enumerate(centres):
            if square in (winning_line(self.board) or ()):
                canvas.draw.rectangle((x - 32, y - 32, x + 33, y + 33), fill=FAINT)
            if self.board[square] == "X":
                canvas.draw.line((x - 20, y - 20, x + 20, y + 20), fill=BLUE, width=7)
                canvas.draw.line((x - 20, y + 20, x + 20, y - 20), fill=BLUE, width=7)
            elif self.board[square] == "O":
                canvas.draw.ellipse((x - 23, y - 23, x + 23, y + 23), outline=RED, width=6)
            else:
                canvas.text(x, y, str(square), size=12, colour=GREY)
        canvas.text(120, 20, self.caption())
        return canvas.array()
