"""A picture of a search tree: its most visited line, with the alternatives at each level."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rlcourse.agents.base.search_tree import Node
from rlcourse.envs.board_game import MARKS
from rlcourse.errors import RlcourseError, require_count
from rlcourse.render.plots.curves import COLORS, Plot, plain

GREY = "#7b8290"
LARGEST_BOARD = 8  # Squares a side that can still be read in a box.


class Branch(NamedTuple):
    state: str  # What goes in the box.
    caption: str
    visits: int
    followed: bool  # The next row hangs from this one.


Row = tuple[str, list[Branch]]


def plot_tree(
    tree: Node,
    *,
    depth: int = 3,
    width: int = 9,
    action_names: Sequence[str] | None = None,
    label: Callable[[Node], str] | None = None,
    ax: Any = None,
    title: str | None = None,
) -> Figure:
    """Draw the tree that an agent's `search` returned, following the most visited action for `depth` moves.

    Each row shows up to `width` actions, with their visits N, their values Q for the player who chooses, and their
    priors P under PUCT. Where the action that is followed has had several outcomes, they get a row of their own.
    `label(node)` gives the text for a state. The default shows a bundled game's board, or a short observation.
    """
    if not isinstance(tree, Node):
        raise RlcourseError(f"plot_tree takes what agent.search(env, observation, info) returns, not {tree!r}.")
    is_board = _is_board(tree)
    label = label or (_board if is_board else _observation)
    rows = _rows(tree, require_count("depth", depth), require_count("width", width), action_names, label, is_board)
    columns = max([len(branches) for _, branches in rows], default=1)
    size = (1.3 + max(0.95 * columns, 4), 1.2 + 1.55 * len(rows))
    ax = ax or Plot(figsize=size, layout="constrained").add_subplot()

    _box(ax, 0.5, 0, label(tree), COLORS[0])
    start = (0.5, 0.2)
    for y, (_, branches) in enumerate(rows, 1):
        parent, total = start, sum(branch.visits for branch in branches)
        for position, branch in enumerate(branches):
            x = 0.5 + (position - (len(branches) - 1) / 2) / columns
            color = COLORS[0] if branch.followed else GREY
            thickness = 0.5 + 7 * branch.visits / max(total, 1)
            ax.plot([parent[0], x], [parent[1], y - 0.22], color=color, linewidth=thickness, solid_capstyle="round")
            _box(ax, x, y, branch.state, color)
            ax.text(x, y + 0.21, plain(branch.caption), ha="center", va="top", fontsize=8, linespacing=1.1)
            if branch.followed:
                start = (x, y + 0.25 + 0.095 * (branch.caption.count("\n") + 1))
    ax.set(xlim=(0, 1), ylim=(len(rows) + 0.55, -0.25), xticks=[], title=plain(title or ""))
    ax.set_yticks(range(len(rows) + 1), ["Now", *(heading for heading, _ in rows)])
    ax.set_xlabel("N: visits.   Q: mean return for whoever chooses." + ("" if tree.priors is None else "   P: prior."))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax.figure


def _rows(
    node: Node, depth: int, width: int, names: Sequence[str] | None, label: Callable[[Node], str], is_board: bool
) -> list[Row]:
    rows: list[Row] = []
    for _ in range(depth):
        if not node.visits.any():
            break
        chosen = [np.array_equal(action, node.action) for action in node.actions]
        ranked = np.lexsort((-node.values, -node.visits, np.logical_not(chosen)))[:width].tolist()
        branches = []
        for choice in sorted(ranked):
            outcomes = node.outcomes(choice)
            state = (
                label(outcomes[0]) if len(outcomes) == 1 else f"{len(outcomes)}\noutcomes" if outcomes else "untried"
            )
            branches.append(Branch(state, _caption(node, choice, names), node.visits[choice], choice == ranked[0]))
        who = MARKS[node.player] if is_board else f"Player {node.player}"
        rows.append((f"{who}\nchooses", branches))

        outcomes = node.outcomes(ranked[0])
        if len(outcomes) > 1:
            chances = [Branch(label(o), f"N {o.arrivals}", o.arrivals, o is outcomes[0]) for o in outcomes[:width]]
            rows.append(("Chance", chances))
        node = outcomes[0]
    return rows


def _caption(node: Node, choice: int, names: Sequence[str] | None) -> str:
    action = node.actions[choice]
    try:
        name = f"action {action}" if names is None else names[action]
    except (LookupError, TypeError) as error:
        raise RlcourseError(f"action_names has no name for the action {action!r}. Give one for each.") from error
    value = node.values[choice]
    lines = [name, f"N {node.visits[choice]}"]
    if node.visits[choice]:
        lines.append(f"Q {round(value, 2) + 0:.2f}" if abs(value) < 100 else f"Q {value:.4g}")
    if node.priors is not None:
        lines[0] += f"\nP {node.priors[choice]:.2f}"
    return "\n".join(lines)


def _box(ax: Any, x: float, y: float, text: str, color: str) -> None:
    box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": color, "linewidth": 1.2}
    text = plain(str(text))
    size = min(9, 34 / (text.count("\n") + 1))
    ax.text(x, y, text, ha="center", va="center", family="monospace", fontsize=size, linespacing=1, bbox=box)


def _is_board(tree: Node) -> bool:
    shape = getattr(tree.observation, "shape", ())
    if tree.env_name == "ConnectFour":
        return len(shape) == 2 and max(shape) <= LARGEST_BOARD
    return tree.env_name == "TicTacToe" and shape == (9,)


def _board(node: Node) -> str:
    marks = ("·", MARKS[node.player], MARKS[1 - node.player])
    rows = node.observation if node.observation.ndim == 2 else node.observation.reshape(3, 3)
    return "\n".join(" ".join(marks[square] for square in row) for row in rows)


def _observation(node: Node) -> str:
    seen = node.observation
    if isinstance(seen, np.ndarray):
        if seen.size > 4 or seen.dtype.kind not in "biuf":
            return "end" if not node.actions else "state"
        numbers = [f"{value:.2f}" if isinstance(value, float) else str(value) for value in seen.ravel().tolist()]
        text = "\n".join(" ".join(numbers[start : start + 2]) for start in range(0, len(numbers), 2))
    else:
        text = str(seen) if len(str(seen)) <= 12 else "state"
    return text if node.actions else f"{text}\nend"
