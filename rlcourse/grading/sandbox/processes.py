"""Measuring, reading from and ending processes that may vanish at any moment."""

import queue
import subprocess
import sys
from contextlib import suppress
from typing import IO

import psutil

MAX_REPLY_BYTES = 8 * 2**20
# In a group of its own, or Ctrl-C would reach it and look like the student's crash.
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    APART = {"start_new_session": True}


def usage(processes: list[psutil.Process]) -> tuple[float, float, int]:
    """Return their processor seconds, their megabytes and their number."""
    seconds, megabytes = 0.0, 0.0
    for process in processes:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:2])
            megabytes += process.memory_info().rss / 2**20
    return seconds, megabytes, len(processes)


def read_lines(source: IO[bytes], lines: "queue.Queue[bytes]", count: int) -> None:
    with suppress(OSError, ValueError), source:
        for _ in range(count):
            lines.put(source.readline(MAX_REPLY_BYTES))
    lines.put(b"")


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def close_quietly(stream: IO[bytes]) -> None:
    with suppress(OSError):
        stream.close()
