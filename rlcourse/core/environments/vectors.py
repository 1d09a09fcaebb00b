"""`Envs` for a Gymnasium vector env, which steps all its members at once and resets them by itself."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from rlcourse.core.environments import normalizing
from rlcourse.core.environments.copying import copy_env
from rlcourse.core.environments.making import describe
from rlcourse.core.environments.stepping import Envs, Seat
from rlcourse.core.seeds import seed_python_and_numpy
from rlcourse.core.spaces.batches import stack, unstack
from rlcourse.core.spaces.legal import Rules, mask_method
from rlcourse.core.transition import Action, Info, Observation, Steps
from rlcourse.errors import RlcourseError


class VectorEnvs(Envs):
    """No transition spans a reset, in any of the three autoreset modes."""

    def __init__(self, vector: VectorEnv, seed: int) -> None:
        if vector.metadata.get("autoreset_mode") is None:
            raise RlcourseError('This vector env does not say how it resets. Set its metadata["autoreset_mode"].')
        self.info, self.count, self.playing = describe(vector), vector.num_envs, []
        self._vector, self._mode = vector, AutoresetMode(vector.metadata["autoreset_mode"])
        self._seats = [Seat(index, self.info, seed=seed) for index in range(self.count)]
        self._resetting: set[Seat] = set()  # Their next step only resets them.
        self._partial: set[Seat] = set()  # An actor ended the episode and the env did not, so this one began midway.
        self._has_started = self._members_normalize = False
        self._ask_all: Callable[[], Sequence[object]] | None = getattr(vector.unwrapped, "action_masks", None)
        self._masks: Sequence[object] | None = None  # Its answer since the last step or reset.
        if make := _member_maker(vector):
            with closing(make()) as member:
                if mask_method(member):
                    self._ask_all = partial(vector.unwrapped.call, "action_masks")  # type: ignore[attr-defined]
                self._members_normalize = bool(normalizing.normalizers(member))
                if self._mode is AutoresetMode.SAME_STEP:
                    _require_new_arrays(member)

    def call_up(self, most: int, *, together: bool) -> list[Seat]:
        if not self._has_started:
            self._has_started = True
            _seed_workers(self._vector.unwrapped, self._seats[0].seed or 0)
            self._begin_all(self._seats, *self._vector.reset(seed=self._seats[0].seed))
        while not self.next_up(most):
            self.playing = []
            self.step([])
        self.playing = self.next_up(most)
        for seat in self.playing:
            if seat.is_over:
                seat.length, seat.is_over = 0, False
                self._partial.add(seat)
        return self.playing

    def next_up(self, most: int) -> list[Seat]:
        return [seat for seat in self._seats if seat not in self._resetting][:most]

    def step(self, actions: Sequence[Action]) -> Steps:
        space, chosen = self.info.action_space, dict(zip(self.playing, actions))
        # A vector steps all its members or none, so those past the budget need some action too.
        given = [chosen[seat] if seat in chosen else self._any_action(seat) for seat in self._seats]
        observations, rewards, terminated, truncated, infos = self._vector.step(stack(space, given))
        self._masks = None
        rows, ended = [], (np.asarray(terminated) | truncated).tolist()
        for seat, seen, info in zip(self._seats, unstack(observations), self._each(infos)):
            index, is_same_step = seat.index, ended[seat.index] and self._mode is AutoresetMode.SAME_STEP
            if seat in chosen:
                last, last_info = (_final(info), info.get("final_info", {})) if is_same_step else (seen, info)
                reward = float(rewards[index])
                if is_same_step:  # The member has been reset, so it would answer for its new episode.
                    seat.ask = None
                step = self._advance(seat, chosen[seat], last, reward, terminated[index], truncated[index], last_info)
                step.cut_off = ended[index] and seat in self._partial
                rows.append(step)
            if is_same_step or seat in self._resetting:
                self._begin(seat, seen, info)
        over = [seat for seat in self._seats if ended[seat.index]]
        self._partial.difference_update(over)
        self._resetting = set(over) if self._mode is AutoresetMode.NEXT_STEP else set()
        if over and self._mode is AutoresetMode.DISABLED:
            self._begin_all(over, *self._vector.reset(options={"reset_mask": np.array(ended)}))
        return Steps(rows, self.info)

    def finish(self, seat: Seat, *, by_the_env: bool) -> None:
        seat.is_over = not by_the_env

    def statistics(self) -> normalizing.Statistics:
        found = normalizing.read_statistics(self._vector)
        if self._members_normalize:  # Each member has its own, which differ little.
            found.append(normalizing.as_data(self._vector.unwrapped.get_attr("obs_rms")[0]))  # type: ignore[attr-defined]
        return found

    def carry_on_from(self, statistics: normalizing.Statistics) -> None:
        normalizing.write_statistics(self._vector, statistics)
        if self._members_normalize and statistics:
            copies = [normalizing.from_data(statistics[-1]) for _ in self._seats]
            self._vector.unwrapped.set_attr("obs_rms", copies)  # type: ignore[attr-defined]

    def _begin(self, seat: Seat, observation: Observation, info: Info) -> None:
        base = self._vector.unwrapped
        if isinstance(base, gym.vector.SyncVectorEnv):
            seat.ask = mask_method(base.envs[seat.index])
        elif self._ask_all is not None:
            seat.ask = partial(self._mask_of, seat.index, self._ask_all)
        super()._begin(seat, observation, info)

    def _mask_of(self, index: int, ask_all: Callable[[], Sequence[object]]) -> object:
        if self._masks is None:
            self._masks = ask_all()
        return self._masks[index]

    def _begin_all(self, seats: list[Seat], observations: Observation, infos: Info) -> None:
        seen, each, self._masks = unstack(observations), self._each(infos), None
        for seat in seats:
            self._begin(seat, seen[seat.index], each[seat.index])

    def _any_action(self, seat: Seat) -> Action:
        is_free = seat.legal is None or seat in self._resetting
        return self.info.action_space.sample() if is_free else self._rules.sample(seat.legal, np.random.default_rng(0))

    def _each(self, infos: Info | list[Info]) -> list[Info]:
        return infos if isinstance(infos, list) else [_info_of(infos, index) for index in range(self.count)]


def recipe_for_one(vector: VectorEnv) -> Callable[[], gym.Env] | None:
    """Return what makes an env like the vector's members, or None if a wrapper round the vector may change them."""
    while isinstance(vector, gym.wrappers.vector.RecordEpisodeStatistics | gym.wrappers.vector.DictInfoToList):
        vector = vector.env
    if vector is not vector.unwrapped:
        return None
    if vector.spec and not _member_maker(vector):  # An env that is written for many at once, as CartPole is.
        options = {k: v for k, v in vector.spec.kwargs.items() if k not in ("num_envs", "vectorization_mode")}
        return partial(gym.make, vector.spec.id, **options)
    return _member_maker(vector)


def _member_maker(vector: VectorEnv) -> Callable[[], gym.Env] | None:
    base = vector.unwrapped
    if isinstance(base, gym.vector.SyncVectorEnv):
        return partial(copy_env, base.envs[0])
    return partial(_like_first_worker, base) if isinstance(base, gym.vector.AsyncVectorEnv) else None


def _like_first_worker(vector: gym.vector.AsyncVectorEnv) -> gym.Env:
    """Make another member, with the plain values that `set_attr` may have changed since."""
    env = vector.env_fns[0]()
    layers = [env.unwrapped, *normalizing.wrappers_of(env)]
    for name in {name for layer in layers for name in vars(layer) if not name.startswith("_")}:
        if isinstance(env.get_wrapper_attr(name), int | float | str | tuple | list | dict | np.ndarray | np.generic):
            env.set_wrapper_attr(name, vector.get_attr(name)[0])
    return env


def _seed_workers(vector: VectorEnv, seed: int) -> None:
    """Each worker process has its own `random` and `np.random`, which all start as copies of ours."""
    if isinstance(vector, gym.vector.AsyncVectorEnv):
        vector.set_attr("seed_globals", [partial(seed_python_and_numpy, seed + i) for i in range(vector.num_envs)])
        vector.call("seed_globals")


def _require_new_arrays(member: gym.Env) -> None:
    """Under same-step autoreset, an episode's last observation is overwritten before we can copy it."""
    rules = Rules(member.action_space)
    legal = rules.read(*member.reset(seed=0), mask_method(member))
    action = member.action_space.sample() if legal is None else rules.sample(legal, np.random.default_rng(0))
    last = _arrays(member.step(action)[0])
    if any(map(np.shares_memory, last, _arrays(member.reset(seed=0)[0]))):
        raise RlcourseError(
            "This env writes each observation into the same array, so Gymnasium's same-step reset overwrites the last "
            "one of an episode. Return a copy from step() and reset(), or use another autoreset mode."
        )


def _arrays(value: Observation) -> list[np.ndarray]:
    if isinstance(value, dict | tuple):
        return [array for part in (value.values() if isinstance(value, dict) else value) for array in _arrays(part)]
    return [value] if isinstance(value, np.ndarray) else []


def _final(info: Info) -> Observation:
    if "final_obs" not in info:
        raise RlcourseError('Under same-step autoreset, a vector env must give info["final_obs"].')
    return info["final_obs"]


def _info_of(infos: Info, index: int) -> Info:
    """A vector's info has an array for each key, and under `_key` a mask of the envs that set it, unless all did."""
    return {
        key: _info_of(values, index) if isinstance(values, dict) else values[index]
        for key, values in infos.items()
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][index])
    }
