"""What tic-tac-toe and Connect Four share: two players put marks on a grid, until one has enough in a line.

A board is a string with a character for each square, row by row from the top: "X...O...X". X is player 0 and moves
first. No step changes a string or an array in place, so a planner can go back to a position at no cost.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import ClassVar, SupportsIndex

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rlcourse.core.transition import Info
from rlcourse.envs.opponents import Opponent, SeatedAgent
from rlcourse.errors import RlcourseError

MARKS, EMPTY = "XO", "."
# For bytes.translate: the board as each player sees it, and a 1 for each empty square.
_SEEN_BY = (bytes.maketrans(b".XO", b"\0\1\2"), bytes.maketrans(b".OX", b"\0\1\2"))
_IS_EMPTY = bytes.maketrans(b".XO", b"\1\0\0")


def turn(board: str) -> int:
    return board.count("X") - board.count("O")


@cache
def lines_through(rows: int, columns: int) -> list[list[slice]]:
    """Return, for each square, the slices of a board that are its row, its column and its two diagonals."""
    lines: list[list[slice]] = [[] for _ in range(rows * columns)]
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        parallel: dict[int, list[int]] = {}
        for square in range(rows * columns):
            row, column = divmod(square, columns)
            parallel.setdefault(row * across - column * down, []).append(square)
        for squares in parallel.values():
            for square in squares:
                lines[square].append(slice(squares[0], squares[-1] + 1, max(1, down * columns + across)))
    return lines


class BoardGame(gym.Env):
    """The turns, the rewards and the opponent. A subclass says where a move puts its mark, and draws the board."""

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 1}
    names: ClassVar[tuple[str, str]]  # Of the two players.
    move_name: ClassVar[str]  # What an action picks.
    strategies: ClassVar[Mapping[str, Callable[..., Sequence[int]]]]  # Each gives the moves that it likes in a game.
    _spec: EnvSpec | None = None

    def __init__(
        self, rows: int, columns: int, connect: int, opponent: object, seat: int | None, render_mode: str | None
    ) -> None:
        """A subclass sets the two spaces first."""
        if seat not in (0, 1, None):
            raise RlcourseError(f"seat must be 0 to move first, 1 to move second, or None for a toss, not {seat!r}.")
        if opponent is None and seat is not None:
            raise RlcourseError("With opponent=None both seats are yours. Leave out seat, or name an opponent.")
        assert isinstance(self.action_space, gym.spaces.Discrete)
        self.rows, self.columns, self.connect, self.move_count = rows, columns, connect, int(self.action_space.n)
        self.seat, self.render_mode = seat, render_mode
        self._set_up(EMPTY * (rows * columns))
        self.set_opponent(opponent)

    def set_opponent(self, opponent: object) -> None:
        """Choose who replies from the next reset on."""
        if isinstance(opponent, str) and opponent not in self.strategies:
            names = ", ".join(f'"{name}"' for name in self.strategies)
            raise RlcourseError(
                f"opponent must be {names}, an agent, a function, or None for two players, not {opponent!r}."
            )
        self.opponent = opponent if isinstance(opponent, str | Opponent | None) else Opponent(opponent, self)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # gym.make notes its arguments here, and every wrapper copies them deeply. An Opponent is never copied.
        if spec is not None and "opponent" in spec.kwargs:
            spec = replace(spec, kwargs=spec.kwargs | {"opponent": self.opponent})
        self._spec = spec

    def square_for(self, move: int) -> int:
        """Return the square that a legal move fills."""
        raise NotImplementedError

    def picture(self) -> np.ndarray:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        given = (options or {}).get("board")
        self._set_up(EMPTY * len(self.board) if given is None else self._playable(given))
        if self.opponent and given is None:
            self.player = int(self.np_random.integers(2) if self.seat is None else self.seat)
            if self.player == 1:
                self._play(self._reply(), 0)
        return self.view(self.player)

    def step(self, action: SupportsIndex) -> tuple[np.ndarray, float, bool, bool, Info]:
        move, player = self.checked(action), self.player
        if self.is_over:
            raise RlcourseError("This game is over. Call reset() to start another.")
        self._play(move, player)
        if self.opponent is None:
            self.player = player if self.forfeited else 1 - player
        elif not self.is_over:
            self._play(self._reply(), 1 - player)
        observation, info = self.view(self.player)
        if self.forfeited:
            info["opponent_illegal_move" if self.winner == player else "illegal_move"] = True
        reward = 0.0 if self.winner is None else 1.0 if self.winner == player else -1.0
        return observation, reward, self.is_over, False, info

    def render(self) -> np.ndarray | str:
        if self.render_mode != "ansi":
            return self.picture()
        starts = range(0, len(self.board), self.columns)
        return "\n".join(" ".join(self.board[start : start + self.columns]) for start in starts)

    def view(self, player: int) -> tuple[np.ndarray, Info]:
        """Return the observation and the info, as that player gets them."""
        squares, space = bytearray(self.board, "ascii"), self.observation_space
        seen = np.ndarray(space.shape or (), np.int8, squares.translate(_SEEN_BY[player]))
        mask = bytearray(self.move_count) if self.is_won else squares[: self.move_count].translate(_IS_EMPTY)
        return seen.astype(space.dtype), {"player": player, "action_mask": np.frombuffer(mask, np.int8)}

    def legal_moves(self) -> list[int]:
        """A move is legal while the square of its number is empty. In Connect Four, that is the top of its column."""
        return [] if self.is_over else [move for move in range(self.move_count) if self.board[move] == EMPTY]

    def checked(self, action: SupportsIndex, whose: str = "An") -> int:
        try:
            move = operator.index(action)
        except TypeError:
            move = -1
        if not 0 <= move < self.move_count:
            raise RlcourseError(
                f"{whose} action is a {self.move_name}, a whole number from 0 to {self.move_count - 1}, not {action!r}."
            )
        return move

    def after(self, move: int, player: int) -> tuple[str, bool]:
        """Return the board that a legal move would leave, and whether it would win."""
        square, mark = self.square_for(move), MARKS[player]
        board, enough = self.board[:square] + mark + self.board[square + 1 :], mark * self.connect
        row, column, falling, rising = lines_through(self.rows, self.columns)[square]
        wins = enough in board[row] or enough in board[column] or enough in board[falling] or enough in board[rising]
        return board, wins

    def winning_squares(self, board: str) -> set[int]:
        found: set[int] = set()
        for square, lines in enumerate(lines_through(self.rows, self.columns)):
            for line in lines if board[square] != EMPTY else ():
                squares = range(len(board))[line]
                start = squares.index(square)
                if board[line].startswith(board[square] * self.connect, start):
                    found.update(squares[start : start + self.connect])
        return found

    def caption(self) -> str:
        if self.winner is None:
            state = "A draw" if self.is_over else f"{self.names[self.player]} to move"
        elif self.forfeited:
            return f"{self.names[1 - self.winner]} forfeits: that {self.move_name} was taken"
        else:
            state = f"{self.names[self.winner]} wins"
        return f"{state} ({self.names[1 - self.player]} is {self.opponent})" if self.opponent else state

    def _set_up(self, board: str) -> None:
        self.board, self.player = board, turn(board)
        self.winner: int | None = None
        self.is_over = self.is_won = self.forfeited = False  # Won means by a line, and not by a forfeit.
        self._seated: SeatedAgent | None = None

    def _play(self, move: int, player: int) -> None:
        if self.board[move] != EMPTY:
            self.winner, self.is_over, self.forfeited = 1 - player, True, True
            return
        self.board, self.is_won = self.after(move, player)
        self.winner = player if self.is_won else None
        self.is_over = self.is_won or EMPTY not in self.board

    def _reply(self) -> int:
        if isinstance(self.opponent, str):
            moves = self.strategies[self.opponent](self)
            return moves[int(self.np_random.integers(len(moves)))]
        assert self.opponent
        self._seated = self._seated or SeatedAgent(self.opponent.agent, self)
        action = self._seated.choose(self.board, seed=int(self.np_random.integers(2**31)))
        return self.checked(action, "The opponent's")

    def _playable(self, given: object) -> str:
        board = "".join(given.split()) if isinstance(given, str) else ""
        if not (len(board) == len(self.board) and set(board) <= set("XO.") and turn(board) in (0, 1)):
            raise RlcourseError(
                f'A board is {len(self.board)} of "X", "O" and ".", row by row from the top, with X moving first. '
                f"{given!r} is not."
            )
        if EMPTY not in board or self.winning_squares(board):
            raise RlcourseError(f"The game on the board {given!r} is over. Start from one with a move left to play.")
        return board
