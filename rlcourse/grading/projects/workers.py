"""Playing several entries at once.

Each worker is a process with a sandbox of its own. Threads would share `np.random`, and so each other's episodes.
"""

import atexit
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Protocol, TypeVar

from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.entries import Entry
from rlcourse.grading.projects.remote import PRELOAD
from rlcourse.grading.sandbox.isolation import Isolation
from rlcourse.grading.sandbox.runner import Limits, Runner


class Stoppable(Protocol):
    """A Runner, or something that has several."""

    cancelled: threading.Event

    def close(self) -> None: ...


Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Own = TypeVar("Own", bound=Stoppable)

# In a worker.
_runner: Stoppable
_busy = threading.Lock()


@dataclass(frozen=True)
class Workers:
    isolation: Isolation
    limits: Limits = field(default_factory=Limits)
    jobs: int = 1
    preload: Sequence[str] = PRELOAD

    def runner(self) -> Runner:
        return Runner(self.isolation, self.preload, self.limits)

    def each(
        self, work: Callable[[Entry, Runner], Outcome], entries: list[Entry]
    ) -> Generator[tuple[Entry, Outcome], None, None]:
        """Yield each entry with its outcome, as they finish. Close the generator to stop early."""
        return share_out(work, entries, self.runner, self.jobs)


def share_out(
    work: Callable[[Item, Own], Outcome], items: list[Item], make: Callable[[], Own], jobs: int
) -> Generator[tuple[Item, Outcome], None, None]:
    """Each worker calls `make` once, and does all its work with the result."""
    jobs = min(jobs, len(items))
    if jobs <= 1:
        with closing(make()) as runner:
            yield from ((item, work(item, runner)) for item in items)
        return
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)  # It closes when we stop, even if we are killed.
    pool = ProcessPoolExecutor(jobs, context, _start, (make, theirs))
    try:
        futures = {pool.submit(_work, work, item): item for item in items}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    except BrokenExecutor as error:
        raise RlcourseError(
            "A process that runs the environment crashed, or ran out of memory. Run the same command again to "
            "carry on from here, with --jobs 1 if memory is short."
        ) from error
    finally:
        ours.close()
        pool.shutdown(cancel_futures=True)
        theirs.close()


def _start(make: Callable[[], Stoppable], lifeline: Connection) -> None:
    global _runner
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which then closes the lifeline.
    _runner = make()
    atexit.register(_runner.close)
    threading.Thread(target=_stop_with_command, args=(lifeline,), daemon=True).start()


def _work(work: Callable[..., Outcome], item: object) -> Outcome:
    with _busy:
        return work(item, _runner)


def _stop_with_command(lifeline: Connection) -> None:
    wait([lifeline])
    _runner.cancelled.set()
    command = multiprocessing.parent_process()
    assert command is not None
    command.join()  # This returns only if the command was killed, and so cannot end this process itself.
    with _busy:
        _runner.close()
        os._exit(1)
