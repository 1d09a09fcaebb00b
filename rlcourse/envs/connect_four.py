"""Connect Four, of any size, for two players or against an opponent. Red is X on the board, and Yellow is O."""

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from rlcourse.envs.board_game import EMPTY, BoardGame, turn
from rlcourse.envs.canvas import GREY, INK, PAPER, Canvas
from rlcourse.errors import RlcourseError, require_count

MAX_SIDE = 20
FRAME, DISCS = "#1d4f91", {EMPTY: PAPER, "X": "#d9432f", "O": "#f7d038"}


def blocking_moves(game: BoardGame) -> list[int]:
    """Return the moves that win; failing that, those that stop a win; failing that, all of them."""
    legal, player = game.legal_moves(), turn(game.board)
    wins = [move for move in legal if game.after(move, player)[1]]
    return wins or [move for move in legal if game.after(move, 1 - player)[1]] or legal


class ConnectFour(BoardGame):
    """An action is a column, from 0 on the left. Whoever acts is paid 1 for `connect` in a line, and -1 for a loss.

    opponent: replies within each step, so that the game has one player. It is "random", "blocker" (which wins or
        blocks if it can), an agent, a Keras model or a function. With None, two players take turns to call `step`.
    seat: against an opponent, 0 moves first and 1 second. None tosses a coin for each game.

    `info["player"]` is who acts next, and `info["action_mask"]` the columns with room. The observation is the board as
    that player sees it, top row first: 0 for empty, 1 for their own disc, 2 for the other's. Playing in a full column
    forfeits the game, and sets `info["illegal_move"]`. `reset(options={"board": ...})` starts from a position.
    """

    names, move_name = ("Red", "Yellow"), "column"
    strategies = {"random": BoardGame.legal_moves, "blocker": blocking_moves}

    def __init__(
        self,
        *,
        rows: int = 6,
        columns: int = 7,
        connect: int = 4,
        opponent: object = "random",
        seat: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        rows, columns = require_count("rows", rows), require_count("columns", columns)
        connect, longest = require_count("connect", connect, least=2), max(rows, columns)
        if longest > MAX_SIDE:
            raise RlcourseError(f"rows and columns may be {MAX_SIDE} at most, but they are {rows} and {columns}.")
        if connect > longest:
            raise RlcourseError(f"A line of {connect} does not fit {rows} rows and {columns} columns. Lower connect.")
        self.observation_space = gym.spaces.Box(0, 2, (rows, columns), np.int8)
        self.action_space = gym.spaces.Discrete(columns)
        super().__init__(rows, columns, connect, opponent, seat, render_mode)

    def square_for(self, move: int) -> int:
        return move + self.columns * self.board[move :: self.columns].rfind(EMPTY)

    def picture(self) -> np.ndarray:
        side = min(44, 480 // max(self.rows, self.columns))
        grid = self._grid(side)
        canvas = Canvas(max(grid.width + 24, 300), grid.height + 66)
        left = (canvas.image.width - grid.width) // 2
        canvas.image.paste(grid, (left, 40))
        for column in range(self.columns):
            canvas.text(left + side * (column + 0.625), grid.height + 53, str(column), size=12, colour=GREY)
        canvas.text(canvas.image.width / 2, 20, self.caption())
        return canvas.array()

    def _grid(self, side: int) -> Image.Image:
        side *= 3  # Drawn large and then reduced, for smooth edges.
        image = Image.new("RGB", (round(side * (self.columns + 0.25)), round(side * (self.rows + 0.25))), PAPER)
        draw, winning = ImageDraw.Draw(image), self.winning_squares(self.board)
        draw.rounded_rectangle((0, 0, *image.size), side / 4, fill=FRAME)
        for square, mark in enumerate(self.board):
            centre = side * (square % self.columns + 0.625), side * (square // self.columns + 0.625)
            draw.circle(centre, 0.41 * side, fill=DISCS[mark])
            if mark == "O":  # A ring, so that the discs differ by more than colour.
                draw.circle(centre, 0.28 * side, outline="#b8920a", width=side // 18)
            if square in winning:
                draw.circle(centre, 0.12 * side, fill=INK)
        return image.reduce(3)

    def _playable(self, given: object) -> str:
        board = super()._playable(given)
        if any(above != EMPTY and below == EMPTY for above, below in zip(board, board[self.columns :])):
            raise RlcourseError(f"A disc on the board {given!r} has nothing under it. Give the top row first.")
        return board
