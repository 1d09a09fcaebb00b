"""Values and policies, drawn on the grid that they belong to."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from rlcourse.agents.base.table_agent import countable
from rlcourse.core.environments.making import EnvLike, opened
from rlcourse.core.spaces.indexing import Indexer
from rlcourse.errors import RlcourseError, require_count
from rlcourse.render.plots.curves import Plot, plain

MAX_LABELLED_CELLS, MAX_CELLS = 256, 10_000
_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "west": "←", "east": "→", "north": "↑", "south": "↓"}
_TERRAIN = {"hole": "#3d4451", "cliff": "#3d4451", "goal": "#007a59"}


class Grid(NamedTuple):
    shape: tuple[int, int]
    states: Indexer  # Numbered row by row from the top left.
    actions: Indexer | None
    action_names: Sequence[str]
    terrain: dict[int, str]  # The cells in which no action is ever taken.


def plot_values(
    values: Any, env: EnvLike | None = None, *, shape: Any = None, ax: Any = None, title: str | None = None
) -> Figure:
    """Draw each cell's value.

    values: an agent with `q_values` or `value`, an array of a value for each state, or a (states, actions) table.
    env: FrozenLake or CliffWalking, for the layout. For a grid of your own, give `shape=(rows, columns)`.
    """
    grid = _grid(values, env, shape)
    table = _table(values, grid)
    if table is None:
        raise RlcourseError(f"{type(values).__name__} has no q_values or value to draw. Try plot_policy.")
    best = table.max(axis=1)
    return _draw(grid, best, [_number(value) for value in best], 9, ax, title)


def plot_policy(
    policy: Any,
    env: EnvLike | None = None,
    *,
    shape: Any = None,
    action_names: Sequence[str] | None = None,
    ax: Any = None,
    title: str | None = None,
) -> Figure:
    """Draw each cell's greedy action, over its value if there is one. Ties are all drawn, or as a dot if all tie.

    policy: an agent, a function from observation to action, an array of each state's action, or a table of values.
    env, shape: as in `plot_values`.
    action_names: one for each action. "left", "right", "up", "down" and the compass points become arrows.
    """
    grid = _grid(policy, env, shape)
    table = _table(policy, grid)
    if table is not None and table.shape[1] > 1:
        choices = [np.flatnonzero(np.isclose(row, row.max(), rtol=1e-9, atol=0)).tolist() for row in table]
        count = table.shape[1]
    else:
        choices = [[action] for action in _actions(policy, grid)]
        count = grid.actions.count if grid.actions else 1 + max(action for (action,) in choices)
        table = None if _is_array(policy) else table
    names = list(grid.action_names if action_names is None else action_names)
    if action_names is None and len(names) != count:
        names = [str(grid.actions.value(action) if grid.actions else action) for action in range(count)]
    if len(names) < count:
        raise RlcourseError(f"action_names has {len(names)} names. Give one for each of the {count} actions.")
    marks = [_ARROWS.get(str(name).lower(), str(name)) for name in names]
    labels = ["·" if len(tied) == count > 1 else "".join(marks[action] for action in tied) for tied in choices]
    size = 15 if all(len(mark) == 1 for mark in marks) else 9
    return _draw(grid, None if table is None else table.max(axis=1), labels, size, ax, title)


def _grid(source: Any, env: EnvLike | None, shape: Any) -> Grid:
    spaces, names, terrain, known = getattr(source, "env_info", None), list[str](), {}, None
    if env is not None:
        with opened(env) as spaces:
            base: Any = spaces.unwrapped
        kinds = [kind.__name__ for kind in type(base).__mro__]
        if "FrozenLakeEnv" in kinds:
            known, names = base.desc.shape, ["left", "down", "right", "up"]
            terrain = {i: "hole" if c == b"H" else "goal" for i, c in enumerate(base.desc.flat) if c in (b"H", b"G")}
        elif "CliffWalkingEnv" in kinds:
            known, names = base.shape, ["up", "right", "down", "left"]
            terrain = dict.fromkeys(range(base.nS - known[1] + 1, base.nS - 1), "cliff") | {base.nS - 1: "goal"}
        elif hasattr(base, "get_action_meanings"):
            names = base.get_action_meanings()
    shape = known if shape is None else shape
    if not isinstance(shape, tuple | list) or len(shape) != 2:
        raise RlcourseError("Say what the grid is: pass a FrozenLake or CliffWalking env, or shape=(rows, columns).")
    rows, columns = (require_count("Each side of shape", side) for side in shape)
    if rows * columns > MAX_CELLS:
        raise RlcourseError(f"A map can have {MAX_CELLS:,} cells at most. Draw a larger one with matplotlib's imshow.")
    space = spaces.observation_space if spaces else gym.spaces.Discrete(rows * columns)
    states = Indexer(countable(space))
    if states.count != rows * columns:
        raise RlcourseError(f"A {rows}x{columns} grid needs one state for each cell, but the states are {space}.")
    return Grid((rows, columns), states, Indexer(spaces.action_space) if spaces else None, names, terrain)


def _is_array(source: Any) -> bool:
    return isinstance(source, np.ndarray | list | tuple)


def _table(source: Any, grid: Grid) -> np.ndarray | None:
    """Return a row for each state: its action values, or its one value. None if the source has neither."""
    count = grid.states.count
    if _is_array(source):
        table = np.asarray(source, float)
        if table.shape != grid.shape and (table.ndim not in (1, 2) or len(table) != count):
            raise RlcourseError(f"The array has shape {table.shape}. Give a number or a row for each of {count} cells.")
        return table.reshape(count, -1)
    method = getattr(source, "q_values", None) or getattr(source, "value", None)
    if not callable(method):
        return None
    return np.array([method(grid.states.value(state)) for state in range(count)], float).reshape(count, -1)


def _actions(policy: Any, grid: Grid) -> list[int]:
    act = getattr(policy, "act", policy)
    if _is_array(policy):
        actions = np.ravel(policy).tolist()
    elif callable(act):
        actions = [act(grid.states.value(state)) for state in range(grid.states.count)]
    else:
        raise RlcourseError(f"Expected an agent, a function or an array, but got {type(policy).__name__}.")
    if np.asarray(actions).dtype.kind not in "iu":
        raise RlcourseError("A policy's actions must be integers. To draw a value for each state, use plot_values.")
    return [grid.actions.index(action) if grid.actions else int(action) for action in actions]


def _draw(grid: Grid, values: np.ndarray | None, labels: list[str], size: float, ax: Any, title: str | None) -> Figure:
    rows, columns = grid.shape
    if ax is None:
        cell = min(0.7, 7.5 / columns, 6 / rows)
        ax = Plot(figsize=(cell * columns + 1.7, max(cell * rows, 1) + 0.9), layout="constrained").add_subplot()
    shades = np.full(rows * columns, np.nan) if values is None else values.copy()
    shades[list(grid.terrain)] = np.nan
    image = ax.imshow(shades.reshape(grid.shape), cmap="Blues")
    if values is not None:
        ax.figure.colorbar(image, cax=ax.inset_axes([1 + 0.2 / columns, 0, 0.2 / columns, 1]), label="Value")
    size *= min(1, 12 / max(rows, columns))
    for state, label in enumerate(labels):
        row, column = divmod(state, columns)
        style = {"ha": "center", "va": "center", "in_layout": False}
        if state in grid.terrain:
            ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, color=_TERRAIN[grid.terrain[state]], linewidth=0))
            ax.text(column, row, grid.terrain[state], color="white", size=min(size, 8), **style)
        elif len(labels) <= MAX_LABELLED_CELLS or not label[-1:].isdigit() or values is None:
            dark = math.isfinite(shades[state]) and image.norm(shades[state]) > 0.6
            shrink = 0.7 if len(label) > 1 and label[0] in _ARROWS.values() else 1
            ax.text(column, row, plain(label), color="white" if dark else "black", size=size * shrink, **style)
    ax.set(xlabel="Column", ylabel="Row", title=plain(title or ""))
    for axis, count in ((ax.xaxis, columns), (ax.yaxis, rows)):
        axis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
        axis.set_ticks(np.arange(count - 1) + 0.5, minor=True)
    ax.grid(which="minor", color="#c9ced6", linewidth=0.6)
    ax.tick_params(which="both", length=0)
    return ax.figure


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0.0:.3g}"
