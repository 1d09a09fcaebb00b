"""Doing a sweep's runs in joblib's processes, or on a Ray cluster.

A task goes out as bytes and its result comes back as plain data, so a worker needs no disk in common with us.
Workers are reused from run to run, and so import TensorFlow and compile only once.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from types import ModuleType

import cloudpickle

from rlcourse.core.machine import end_with
from rlcourse.errors import RlcourseError
from rlcourse.experiments.inputs import Inputs, Snapshot
from rlcourse.experiments.one_run import Task, run_in_worker
from rlcourse.experiments.sweep_folder import Json

Outcomes = Iterator[tuple[int, Json]]  # A task's index and its result, in the order that they finish.
CRASHED = {"error": "Its process crashed, or was killed, perhaps for lack of memory."}


def serialised(task: Task, own_modules: Iterable[ModuleType]) -> bytes:
    modules = [module for module in own_modules if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(task)
    except Exception as error:  # An object may refuse in any way it likes.
        raise RlcourseError(
            f"The agent or the env cannot be sent to a worker ({error}). Pass a class or a function that makes it, "
            "and let that use no open file, window or trained agent from outside."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Crew:
    """The present workers. joblib keeps them between sweeps, and replaces them when `number` changes."""

    def __init__(self) -> None:
        self.number = 0
        self.inputs: Inputs = {}  # What they have read, and may still hold in memory.
        self._surroundings: object = None

    def refresh(self, always: bool) -> None:
        surroundings = (os.getcwd(), list(sys.path), dict(os.environ))
        if always or surroundings != self._surroundings or Snapshot().changed(self.inputs):
            self.number, self.inputs, self._surroundings = self.number + 1, {}, surroundings


_crew = _Crew()


def on_joblib(tasks: list[tuple[bytes, int]], jobs: int, *, new_workers: bool) -> Outcomes:
    """`new_workers` is for runs that will be stored: what those import must be what is installed now."""
    from joblib import Parallel, delayed

    def pool(indices: list[int], size: int) -> Outcomes:
        start = {"initializer": _start_worker, "initargs": (os.getpid(), _crew.number)}
        parallel = Parallel(size, "loky", "generator_unordered", batch_size=1, pre_dispatch=size, **start)
        for index, result in parallel(delayed(run_in_worker)(index, *tasks[index]) for index in indices):
            _crew.inputs |= result["inputs"]
            yield index, result

    _crew.refresh(always=new_workers and bool(tasks))
    left = list(range(len(tasks)))
    while left:
        try:
            for index, result in pool(list(left), jobs):
                left.remove(index)
                yield index, result
        except BrokenExecutor:  # A dead worker takes the pool with it. Try alone each task that may have done it.
            suspects, left = left[:jobs], left[jobs:]
            for index in suspects:
                try:
                    yield from pool([index], jobs)
                except BrokenExecutor:
                    yield index, CRASHED


def _start_worker(parent: int, crew_number: int) -> None:
    end_with(parent)


def on_ray(tasks: list[tuple[bytes, int]], address: str) -> Outcomes:
    if not tasks:
        return
    try:
        import ray
    except ImportError as error:
        raise RlcourseError("Running on Ray needs its package, here and on the cluster: pip install ray") from error
    ours = not ray.is_initialized()
    try:
        if ours:
            ray.init(address=address, logging_level="error", log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise RlcourseError(
            f"Cannot reach Ray at {address} ({error}). Check that `ray start --head` is running there and, "
            "if it uses a token, that this machine has the same one."
        ) from error
    remote = ray.remote(num_cpus=1, max_retries=1)(run_in_worker)
    waiting = {remote.remote(index, *task): index for index, task in enumerate(tasks)}
    try:
        while waiting:
            reference = ray.wait(list(waiting))[0][0]
            index = waiting.pop(reference)
            try:
                yield ray.get(reference)
            except ray.exceptions.WorkerCrashedError:
                yield index, CRASHED
            except ray.exceptions.RayError as error:
                yield index, {"error": f"Ray could not run it. Is rlcourse on every node? {str(error)[-300:]}"}
    finally:
        for reference in waiting:
            ray.cancel(reference, force=True)
        if ours:
            ray.shutdown()
