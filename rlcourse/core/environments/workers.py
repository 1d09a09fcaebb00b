"""Stepping slow envs in worker processes, where that gives the very run that one process would.

A run starts in this process. If its envs prove slow, workers make their own and repeat the calls so far. They take
over only if they get the same results, and touch nothing outside their envs. Should one do so later, the envs here
catch up and play on.
"""

import hashlib
import io
import os
import pickle
import random
import signal
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np

from rlcourse.core.environments.making import EnvLike, make_env
from rlcourse.core.environments.normalizing import normalizers, wrappers_of
from rlcourse.core.environments.stepping import Envs
from rlcourse.core.machine import cores, end_with, one_numpy_thread
from rlcourse.core.transition import Action, Steps
from rlcourse.core.user_code import is_own_class
from rlcourse.errors import warn

SLOW_STEP = 0.001  # Seconds. A quicker step hardly repays the messages to a worker and back.
TIMED_CALLS = 16
PATIENCE = 2.0  # Seconds spent in the envs before workers are started, which takes about one.
EARLY = 0.2  # Once this share of the budget is spent, it is too late to gain by repeating the calls.


class Call(NamedTuple):
    env: int
    method: str
    argument: Action  # Or the seed of a reset.

    def on(self, envs: Sequence[gym.Env] | dict[int, gym.Env]) -> object:
        env = envs[self.env]
        return env.reset(seed=self.argument) if self.method == "reset" else env.step(self.argument)


class StandIn(NamedTuple):
    """What `Envs` calls in place of an env."""

    env: int
    answer: Callable[[Call], object]

    def reset(self, *, seed: int) -> object:
        return self.answer(Call(self.env, "reset", seed))

    def step(self, action: Action) -> object:
        return self.answer(Call(self.env, "step", action))

    def has_wrapper_attr(self, name: str) -> bool:
        return False  # An env with `action_masks` gets no stand-in.


def can_move(env: gym.Env) -> bool:
    """Not if this process reads more of it than its steps, or someone watches it."""
    tied = (gym.wrappers.RecordVideo, gym.wrappers.HumanRendering)
    is_tied = any(isinstance(w, tied) or hasattr(type(w), "left_out_of_copies") for w in wrappers_of(env))
    has_masks = any(hasattr(layer, "action_masks") for layer in [*wrappers_of(env), env.unwrapped])
    return not (is_tied or has_masks or normalizers(env) or env.render_mode == "human")


class SpreadEnvs(Envs):
    """`recipe` made the envs. `spent` gives the share of the budget that is used after so many steps."""

    def __init__(
        self,
        envs: Sequence[gym.Env],
        seeds: Iterator[int],
        max_steps: int | None,
        recipe: EnvLike,
        spent: Callable[[int], float],
    ) -> None:
        super().__init__(envs, seeds, max_steps)
        self._here, self._recipe, self._spent = envs, recipe, spent
        self._envs = [StandIn(index, self._answer) for index in range(self.count)]  # type: ignore[misc]
        self._workers: list[tuple[BaseProcess, Connection]] = []
        self._log: list[bytes] = []  # The calls that one side has made and the other has not, in pickled lists.
        self._digests: list[bytes] = []  # Of the results here.
        self._seconds: list[float] = []
        self._ready: dict[int, object] = {}  # The workers' results, by env.

    def step(self, actions: Sequence[Action]) -> Steps:
        if self._digests and len(self.playing) > 1 and sum(self._seconds) >= PATIENCE:
            self._hand_over()
        if self._workers:
            self._ask([Call(seat.index, "step", action) for seat, action in zip(self.playing, actions)])
        return super().step(actions)

    def close(self) -> None:
        """End the workers. Any more calls go straight to the envs here."""
        workers, self._workers, self._envs, self._log, self._digests = self._workers, [], self._here, [], []
        for _, pipe in workers:
            pipe.close()
        for process, _ in workers:
            process.join(1)
            process.terminate()
            process.join()

    def _answer(self, call: Call) -> object:
        if self._workers and call.method == "reset":
            self._ask([call])
        if self._workers:
            return self._ready.pop(call.env)
        if self._envs is self._here:
            return call.on(self._here)
        self._log.append(cloudpickle.dumps([call]))
        started = time.perf_counter()
        result = call.on(self._here)
        if call.method == "step":
            self._seconds.append(time.perf_counter() - started)
        self._digests.append(_digest(result))
        is_light = len(self._seconds) == TIMED_CALLS and (statistics.median(self._seconds) < SLOW_STEP or cores() < 2)
        if is_light or not self._digests[-1] or self._spent(len(self._seconds)) > EARLY:
            self.close()
        return result

    def _hand_over(self) -> None:
        from joblib.externals.loky.backend import get_context  # Its processes do not run the user's script again.

        context, calls = get_context("loky"), [call for batch in self._log for call in pickle.loads(batch)]
        try:
            recipe, count = _packed((self._recipe, gym.registry.get(self.info.id or ""))), min(cores(), self.count)
            for _ in range(count):
                ours, theirs = context.Pipe()
                process = context.Process(target=_work, args=(theirs, os.getpid()), daemon=True)
                process.start()
                theirs.close()
                self._workers.append((process, ours))
            for number, (_, pipe) in enumerate(self._workers):
                past = [pair for pair in zip(calls, self._digests) if pair[0].env % count == number]
                pipe.send((recipe, range(number, self.count, count), past))
            for _, pipe in self._workers:
                pipe.recv()
        except Exception:  # A recipe may refuse to be pickled in any way. A worker refuses by ending.
            self.close()
        self._log, self._digests = [], []

    def _ask(self, calls: list[Call]) -> None:
        count = len(self._workers)
        try:
            for number, (_, pipe) in enumerate(self._workers):
                pipe.send([call for call in calls if call.env % count == number])
            replies = [cloudpickle.loads(pipe.recv_bytes()) for _, pipe in self._workers]
        except Exception:  # A worker has ended, or its reply cannot be rebuilt here.
            log = self._log
            self.close()
            warn("The env cannot go on in other processes. Training waits while its steps are repeated in this one.")
            for batch in log:
                for call in pickle.loads(batch):
                    call.on(self._here)
            return
        self._log.append(cloudpickle.dumps(calls))
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
            self._ready |= reply


def _work(pipe: Connection, parent: int) -> None:
    """A worker's whole life. It ends when the pipe closes, or as soon as its envs reach outside themselves."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which finishes the step.
    end_with(parent)
    sys.dont_write_bytecode = True
    sys.addaudithook(_end_before_writing)
    with suppress(Exception), one_numpy_thread(), redirect_stdout(io.StringIO()) as printed:
        packed, indices, past = pipe.recv()
        with redirect_stderr(io.StringIO()):  # The parent has shown these warnings.
            recipe, spec = pickle.loads(packed)
            gym.registry.update({spec.id: spec} if spec else {})
            spare = make_env(recipe)
            generators, shared = _generators(), _shared(recipe, spare)
            envs = {index: make_env(recipe) for index in indices}
            said = printed.tell()
            spare.close()
            is_same = all(_digest(call.on(envs)) == digest for call, digest in past)
        reply, is_between_episodes = pickle.dumps("ready"), True
        while is_same and generators == _generators() and said == printed.tell():
            if is_between_episodes and shared != _shared(recipe, spare):  # Too slow to check at every step.
                break
            pipe.send_bytes(reply)
            reply, is_between_episodes = _reply(pipe.recv(), envs)


def _reply(calls: list[Call], envs: dict[int, gym.Env]) -> tuple[bytes, bool]:
    """Return the results or the exception, and whether an episode began or ended."""
    try:
        results = {call.env: call.on(envs) for call in calls}
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return cloudpickle.dumps(error), True
    ends = (not isinstance(result, tuple) or len(result) != 5 or any(result[2:4]) for result in results.values())
    return cloudpickle.dumps(results), any(ends)


def _end_before_writing(event: str, details: tuple) -> None:
    """Two copies of an env must not both write to its file, or talk to its server."""
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(details[0], int)
    if (writes and details[0] != os.devnull) or event in ("socket.connect", "socket.sendto", "sqlite3.connect"):
        os._exit(0)


def _generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _shared(recipe: EnvLike, env: gym.Env) -> bytes:
    """What copies could have in common: all that the recipe holds, and the data of the user's classes and modules."""
    layers = [*wrappers_of(env), env.unwrapped]
    classes = [kind for layer in layers for kind in type(layer).__mro__ if _is_own(kind)]
    names = [getattr(code, "__module__", "") for code in (recipe, *classes)]
    modules = [sys.modules.get(name) for name in names if name != "__main__"]  # The recipe brought its globals.
    found = [item for holder in (*classes, *modules) if holder for item in vars(holder).items()]
    data = [value for name, value in found if not (name.startswith(("__", "_abc")) or callable(value))]
    return _packed((recipe, classes, [value for value in data if not hasattr(type(value), "__get__")]))


def _is_own(kind: type) -> bool:
    return kind.__module__ == "__main__" or is_own_class(kind)  # A worker has another __main__.


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> object:
        """An env that exists is one that the user holds, and a network would load TensorFlow in every worker."""
        if isinstance(value, gym.Env) or type(value).__module__.startswith(("keras", "tensorflow")):
            raise pickle.PicklingError(f"{type(value).__name__} stays in its process.")
        return super().reducer_override(value)


def _packed(value: object) -> bytes:
    file = io.BytesIO()
    _Packer(file).dump(value)
    return file.getvalue()


def _digest(result: object) -> bytes:
    """Equal for equal results, and empty for one that cannot be sent."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # It then ignores which of the equal parts are one object.
    try:
        pickler.dump(result)
    except Exception:  # An info may hold anything.
        return b""
    return hashlib.blake2s(file.getvalue()).digest()
