"""Stepping several envs at once. `Envs` owns their resets and seeds, and checks and copies all that they return."""

import copy
import functools
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

import gymnasium as gym
import numpy as np

from rlcourse.core.environments import normalizing
from rlcourse.core.environments.making import DEFAULT_MAX_STEPS, OLD_API, EnvInfo, describe, time_limit
from rlcourse.core.spaces.batches import Batch, stack
from rlcourse.core.spaces.legal import Ask, Rules, mask_method
from rlcourse.core.transition import Action, Info, Legal, Observation, Steps, Transition
from rlcourse.errors import NotFiniteError, RlcourseError, require_count


@dataclass(slots=True, eq=False)
class Seat:
    """Where one env is in its episode."""

    index: int
    env: gym.Env | EnvInfo  # A vector env's members cannot be reached, so for those it is only their spaces.
    observation: Observation = None
    legal: Legal = None
    ask: Ask | None = None  # The env's `action_masks`, if it has one.
    player: int = 0
    length: int = 0
    seed: int | None = None
    is_over: bool = True


class Envs:
    """Envs in this process. Each seed starts one episode, which is truncated at `max_steps`.

    An env is reset only when it is next needed, so after a step it is still in the state that the step left it in.
    """

    opening_moves = 0  # Each episode starts after 0 to this many random moves, which nobody is shown.

    def __init__(
        self,
        envs: Sequence[gym.Env],
        seeds: Iterator[int],
        max_steps: int | None = None,
        on_reset: Callable[[Observation], None] | None = None,
    ) -> None:
        self.info, self.count = describe(envs[0]), len(envs)
        self.playing: list[Seat] = []  # Those that take the next step.
        self._envs, self._seeds, self._on_reset = envs, seeds, on_reset
        self._one_has_ended = True
        self._queue = deque(Seat(index, env) for index, env in enumerate(envs))
        usual = time_limit(envs[0]) or DEFAULT_MAX_STEPS
        self._max_steps = usual if max_steps is None else require_count("max_steps", max_steps)

    @functools.cached_property
    def _rules(self) -> Rules:
        return Rules(self.info.action_space)

    @property
    def observations(self) -> Batch:
        return stack(self.info.observation_space, [seat.observation for seat in self.playing])

    @property
    def legal(self) -> list[Legal] | None:
        """Each env's legal actions, or None if all are legal in all of them."""
        for seat in self.playing:
            if seat.legal is not None:
                return [seat.legal for seat in self.playing]
        return None

    def call_up(self, most: int, *, together: bool) -> list[Seat]:
        """Choose the envs for the next step, in turn, and start a new episode in any that needs one."""
        queue = self._queue
        if len(self.playing) == len(queue) <= (most if together else 1) and not self._one_has_ended:
            return self.playing  # The usual case: all play on.
        self.playing, self._one_has_ended = [], False
        while len(self.playing) < min(most if together else 1, len(queue)):
            if not queue[0].is_over or self._reset(queue[0]):
                self.playing.append(queue[0])
                queue.rotate(-1)
            else:  # The seeds have run out.
                queue.popleft()
        return self.playing

    def next_up(self, most: int) -> list[Seat]:
        """Return the envs that will play again, if there are only so many steps left."""
        return list(self._queue)[:most]

    def step(self, actions: Sequence[Action]) -> Steps:
        rows = []
        for seat, action in zip(self.playing, actions):
            try:
                result = self._envs[seat.index].step(np.array(action) if isinstance(action, np.ndarray) else action)
            except ValueError as error:  # A wrapper met the four values before we did.
                if "expected 5, got 4" not in str(error):
                    raise
                result = None
            if not isinstance(result, (tuple, list)) or len(result) != 5:
                raise RlcourseError(f"step() did not return five values. {OLD_API}")
            rows.append(step := self._advance(seat, action, *result))
            if seat.length >= self._max_steps and not step.terminated:
                step.truncated = True
        return Steps(rows, self.info)

    def finish(self, seat: Seat, *, by_the_env: bool) -> None:
        """End that env's episode. An actor or the budget may do so before the env does."""
        seat.is_over = self._one_has_ended = True

    def statistics(self) -> normalizing.Statistics:
        """Return what NormalizeObservation has gathered, if the envs have it."""
        return normalizing.read_statistics(self._envs[0])

    def carry_on_from(self, statistics: normalizing.Statistics) -> None:
        """Go on from an earlier env's statistics, in one set for all the envs."""
        normalizing.write_statistics(self._envs[0], statistics)
        for env in self._envs[1:]:
            normalizing.share_statistics(self._envs[0], env)

    def _reset(self, seat: Seat) -> bool:
        seat.seed = next(self._seeds, None)
        if seat.seed is None:
            return False
        self._start(seat)
        if self.opening_moves:
            self._play_opening(seat)
        if self._on_reset is not None:
            self._on_reset(seat.observation)
        return True

    def _start(self, seat: Seat) -> None:
        try:
            result = self._envs[seat.index].reset(seed=seat.seed)
        except AssertionError as error:  # How Gymnasium's own checker reports a wrong return type.
            if "reset()" not in str(error):
                raise
            raise RlcourseError(f"{error}. {OLD_API}") from error
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise RlcourseError(f"reset() did not return (observation, info). {OLD_API}")
        seat.ask = mask_method(self._envs[seat.index])
        self._begin(seat, *result)

    def _play_opening(self, seat: Seat) -> None:
        """Self-play soon keeps to a few lines of play, and would never learn what to do when an opponent does not."""
        rng = np.random.default_rng([seat.seed or 0, 1])
        others, self.playing = self.playing, [seat]
        for _ in range(rng.integers(self.opening_moves + 1)):
            if self.step([self._rules.sample(seat.legal, rng)])[0].done:
                self._start(seat)
                break
        self.playing, seat.length = others, 0

    def _begin(self, seat: Seat, observation: Observation, info: Info) -> None:
        seat.observation, seat.length, seat.is_over = own(observation), 0, False
        seat.legal, seat.player = self._rules.read(observation, info, seat.ask), _player(info, 0)

    def _advance(
        self, seat: Seat, action: Action, seen: Observation, given: object, ended: object, cut: object, info: Info
    ) -> Transition:
        seat.length += 1
        reward = float(given) if isinstance(given, (float, int)) else _number(given)
        if not math.isfinite(reward):
            raise NotFiniteError(
                f"The environment gave a reward of {reward} at step {seat.length} of an episode (reset with "
                f"seed={seat.seed}), for action {action!r} in observation {seat.observation!r}. Fix its step()."
            )
        if not isinstance(info, dict):
            raise RlcourseError(f"step() returned {info!r} as its info. Return a dict, even an empty one.")
        action = action.copy() if type(action) is np.ndarray else action
        step = Transition(seat.observation, action, reward, own(seen), bool(ended), bool(cut))
        step.legal, step.player, step.env_index, step.first = seat.legal, seat.player, seat.index, seat.length == 1
        step.next_player = seat.player
        if info:
            step.info = {key: value.copy() if type(value) is np.ndarray else value for key, value in info.items()}
            if "player" in info:
                step.next_player = _player(info, seat.player)
        if info or seat.ask or isinstance(seen, dict):  # An env need not be able to answer once its task has ended.
            step.next_legal = self._rules.read(seen, info, None if step.terminated else seat.ask)
        seat.observation, seat.legal, seat.player = step.next_observation, step.next_legal, step.next_player
        return step


def own(observation: Observation) -> Observation:
    """Copy, because an env may write its next observation into the same array."""
    if isinstance(observation, np.ndarray):
        return observation.copy()
    return observation if isinstance(observation, int | np.generic) else copy.deepcopy(observation)


def _player(info: Info, otherwise: int) -> int:
    """A number or a name says whose turn it is. Anything else under that key, such as a position, does not."""
    return info["player"] if isinstance(info.get("player"), int | float | str | np.generic | Enum) else otherwise


def _number(reward: object) -> float:
    try:
        return float(np.asarray(reward).item())
    except (TypeError, ValueError) as error:
        raise RlcourseError(f"step() returned {reward!r} as its reward. Return a single number.") from error
