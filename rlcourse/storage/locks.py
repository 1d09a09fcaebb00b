"""Letting one process at a time write to a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from rlcourse.errors import RlcourseError

DRAFT = f".{'[0-9a-f]' * 12}.part"  # What `atomic_write` leaves if it is killed.


@contextmanager
def exclusively(folder: Path, doing: str) -> Iterator[None]:
    """The system frees the lock when its holder ends, so a killed process leaves none behind."""
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise RlcourseError(f"Another rlcourse is {doing} into {folder}. Wait for it, or use another folder.") from None
    except OSError as error:
        raise RlcourseError(f"Cannot write in {folder}: {error.strerror or error}. Use another folder.") from error
    try:
        yield
    finally:
        lock.release()
