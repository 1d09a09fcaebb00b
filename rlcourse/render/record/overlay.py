"""A panel under the picture: the step, the return so far, and what the agent made of its choices."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rlcourse.core.adapters import PlainAgent
from rlcourse.core.spaces.indexing import MAX_ACTIONS, Indexer
from rlcourse.core.transition import Transition
from rlcourse.errors import RlcourseError
from rlcourse.render.clips.reel import Reel
from rlcourse.render.drawing import (
    BLUE,
    BOLD,
    FAINT,
    GREY,
    MARGIN,
    PAPER,
    ROW,
    TRACK,
    Bar,
    draw_bars,
    shortened,
    width_of,
    write,
)

MAX_BARS = 10
_MIN_WIDTH = 340
_TITLES = {"q_values": "Q-values", "probabilities": "probabilities"}
_KNOWN_NAMES = {
    "BlackjackEnv": ["stick", "hit"],
    "CartPoleEnv": ["left", "right"],
    "CliffWalkingEnv": ["up", "right", "down", "left"],
    "FrozenLakeEnv": ["left", "down", "right", "up"],
    "MountainCarEnv": ["left", "coast", "right"],
    "TaxiEnv": ["south", "north", "east", "west", "pick up", "drop off"],
}


@dataclass(frozen=True, slots=True)
class Note:
    """What to say under one frame."""

    total_reward: float
    remark: str  # The action taken from this state, or how the episode ended.
    scores: tuple[tuple[int, float, bool], ...] = ()  # An action's index, its score, whether it is legal.
    taken: int | None = None


class Overlay:
    """Takes notes during an episode and draws them afterwards, when one scale can fit all the bars."""

    def __init__(self, agent: Any, env: gym.Env, action_names: Iterable[str] | None) -> None:
        source = agent.inner if isinstance(agent, PlainAgent) else agent
        self._actions = Indexer(env.action_space)
        self._names = _names(env, self._actions, action_names)
        offered = [name for name in _TITLES if self._names and callable(getattr(source, name, None))]
        remembers = getattr(getattr(source, "settings", None), "recurrent", False)  # One observation is not enough.
        self._method = offered[0] if offered and not remembers else ""
        self._scores = getattr(source, self._method, None)

    def note(self, step: Transition, total_reward: float) -> Note:
        """Describe the state that `step` started from."""
        if not self._names:
            action = np.round(step.action, 2) if isinstance(step.action, np.ndarray) else step.action
            return Note(total_reward, "action " + textwrap.shorten(str(action), 80, placeholder="…"))
        taken = self._actions.index(step.action)
        if self._scores is None:
            return Note(total_reward, f"action {self._names[taken]}")
        given = self._scores(step.observation)
        if given is None or np.size(given) != self._actions.count:
            got = "None" if given is None else f"shape {np.shape(given)}"
            raise RlcourseError(
                f"The agent's {self._method} returned {got}. For the overlay it must return one number "
                f"for each action, shape ({self._actions.count},)."
            )
        scores, legal = np.asarray(given, float).ravel(), self._actions.mask(step.legal)
        # If there are too many to show: the one taken, then the best legal ones.
        ranked = np.lexsort((-scores, ~legal, np.arange(len(scores)) != taken))
        shown = tuple((i, float(scores[i]), bool(legal[i])) for i in sorted(ranked[:MAX_BARS].tolist()))
        return Note(total_reward, _TITLES[self._method], shown, taken)

    def draw(self, pictures: Reel) -> Reel:
        """Return a new reel, with each shot's note drawn under its picture."""
        scores = np.array([score for shot in pictures.shots for _, score, _ in shot.note.scores] + [0.0])
        scores = scores[np.isfinite(scores)]
        low, high = (0.0, 1.0) if self._method == "probabilities" else (scores.min(), scores.max())
        rows = min(len(self._names), MAX_BARS) if self._scores else 0
        label_width = min(120, max(map(width_of, self._names), default=0))
        width, top = max(pictures.size[0], _MIN_WIDTH), pictures.size[1]
        blank = Image.new("RGB", (width, top + ROW * (1 + rows) + MARGIN + 4), PAPER)
        blank.paste(TRACK, (0, top, width, top + 1))

        reel = Reel(every=pictures.every)
        for index, shot in enumerate(pictures.shots):
            if not reel.wants(shot.step) and shot is not pictures.shots[-1]:
                continue
            image, picture = blank.copy(), Image.fromarray(pictures.frame(index))
            image.paste(picture, ((width - picture.width) // 2, 0))
            _write_heading(image, top + 8, shot.step, shot.note)
            bars = self._bars(shot.note, rows, low, high)
            draw_bars(image, top + 8 + ROW, bars, label_width=label_width)
            reel.add(shot.step, np.asarray(image))
        reel.thinned |= pictures.thinned
        return reel

    def _bars(self, note: Note, rows: int, low: float, high: float) -> list[Bar]:
        if not note.scores:  # Nothing is chosen in the last state.
            return [Bar(name, None, low, high) for name in self._names[:rows]]
        bars = []
        for action, score, legal in note.scores:
            taken = action == note.taken
            colour = BLUE if taken else GREY
            bars.append(Bar(self._names[action], score if legal else None, low, high, colour, taken))
        return bars


def _write_heading(image: Image.Image, y: int, step: int, note: Note) -> None:
    x = MARGIN
    for label, value in (("step ", str(step)), ("return ", f"{round(note.total_reward, 2) + 0:g}")):
        write(image, x, y, label, FAINT)
        write(image, x + width_of(label), y, value, face=BOLD)
        x += width_of(label) + max(width_of(value, face=BOLD), 40) + 10
    remark = shortened(note.remark, image.width - MARGIN - x)
    write(image, image.width - MARGIN - width_of(remark), y, remark, FAINT)


def _names(env: gym.Env, actions: Indexer, given: Iterable[str] | None) -> Sequence[str]:
    """Return a name for each action, or none at all if the actions cannot be listed."""
    count = actions.count if actions.count <= MAX_ACTIONS else 0
    if given is not None:
        given = given.values() if isinstance(given, dict) else given
        names = [str(n) for n in given] if isinstance(given, Iterable) and not isinstance(given, str) else []
        if not count or len(names) != count:
            advice = f"Give a list of {count} names." if count else "Leave it out: these cannot be listed."
            raise RlcourseError(f"action_names must name each action of {env.action_space}. {advice}")
        return names
    base: Any = env.unwrapped
    if env.action_space is base.action_space:  # Otherwise a wrapper has given the numbers new meanings.
        meanings = base.get_action_meanings() if hasattr(base, "get_action_meanings") else None
        known = _KNOWN_NAMES.get(type(base).__name__) if base.__module__.startswith("gymnasium") else None
        names = [str(name) for name in meanings or known or []]
        if len(names) == count:
            return names
    return [str(actions.value(index)) for index in range(count)]
