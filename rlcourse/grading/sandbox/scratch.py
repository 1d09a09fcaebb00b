"""The folder that a job writes in. Its disk is ours, so running out of room is never the student's fault."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rlcourse.grading.sandbox.failure import CannotStart

LEAST_FREE_BYTES = 16 * 2**20


@contextmanager
def scratch_folder() -> Iterator[str]:
    folder = tempfile.mkdtemp()
    try:
        yield folder
    finally:
        with suppress(RecursionError):  # A job can nest folders deeper than Python can follow.
            shutil.rmtree(folder, ignore_errors=True)


def require_room() -> None:
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        raise CannotStart(
            f"the temporary folder {folder} has under {LEAST_FREE_BYTES // 2**20} MiB free. Make room, or set TMPDIR "
            "to a folder on another disk, and run the command again"
        )


def megabytes_in(folder: str) -> float:
    size, folders = 0, [folder]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                size += entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return size / 2**20
