"""Seeds: for each episode, and for the generators that an agent draws from.

Every episode gets its own, worked out from the run's seed and the episode's number, so it does not matter
what else the environment was used for in between. Each purpose draws from its own range: an agent is never
tested on an episode that trained it or that picked its best weights.
"""

import hashlib
import itertools
import random
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np

from rlcourse.errors import require_count

Purpose = Literal["test", "train", "select"]

_RANGE = 2**29  # Four such ranges fit a signed 32-bit integer. The lowest is left for seeds that people type.
_START = {"test": _RANGE, "train": 2 * _RANGE, "select": 3 * _RANGE}


def resolve_seed(seed: int | None) -> int:
    """Return the seed, or draw one if there is none, so that every run can be repeated afterwards."""
    return secrets.randbelow(_RANGE) if seed is None else require_count("seed", seed, least=0)


def episode_seeds(seed: int, purpose: Purpose, *, start: int = 0) -> Iterator[int]:
    """Yield reset seeds without end. A test's first episode is the one that `env.reset(seed=seed)` gives."""
    for number in itertools.count(start):
        if purpose == "test" and number == 0:
            yield seed
        else:
            digest = hashlib.blake2s(f"{seed}/{number}".encode(), digest_size=4).digest()
            yield _START[purpose] + int.from_bytes(digest, "big") % _RANGE


def seed_global_generators(seed: int) -> None:
    """Seed `random`, from which Keras draws a new layer's first weights, and `np.random`."""
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(seed % 2**32)
    seed_python_and_numpy(seed)


def seed_python_and_numpy(seed: int) -> None:
    """Students' envs often draw from `random` or `np.random`, and not from the generator that `reset` seeds."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def seeding_globals(seeds: Iterable[int]) -> Iterator[int]:
    """Yield each seed, having seeded those generators with it, so that it fixes an episode of such an env too."""
    for seed in seeds:
        seed_python_and_numpy(seed)
        yield seed


def global_generators() -> list:
    """Return the state behind `random.random()` and `np.random.rand()`, as plain data."""
    name, keys, *rest = np.random.get_state()
    return [random.getstate(), [name, np.asarray(keys).tolist(), *rest]]


def restore_global_generators(state: list) -> None:
    (version, numbers, gauss), numpy = state
    random.setstate((version, tuple(numbers), gauss))
    np.random.set_state(tuple(numpy))


@contextmanager
def global_generators_kept(seed: int | None = None) -> Iterator[None]:
    """Put the generators back afterwards. Inside, they start from `seed`, if there is one."""
    state = global_generators()
    if seed is not None:
        seed_python_and_numpy(seed)
    try:
        yield
    finally:
        restore_global_generators(state)


@contextmanager
def reseeded(values: Iterable[object], seed: int) -> Iterator[None]:
    """Reseed the NumPy generators among `values` in place, since helpers may hold them too, and then put them back."""
    found = (value.bit_generator for value in values if isinstance(value, np.random.Generator))
    states = {generator: generator.state for generator in found}
    for index, generator in enumerate(states):
        generator.state = type(generator)([seed, 1, index]).state
    try:
        yield
    finally:
        for generator, state in states.items():
            generator.state = state
