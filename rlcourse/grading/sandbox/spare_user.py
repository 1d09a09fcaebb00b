"""Running each job as a user who owns nothing, for a container in which the grader is root."""

import os
import pwd
import shutil
from pathlib import Path

_SHARED = ("/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue", "/run/lock")  # Anyone may write in these.
_IDS = range(60_000, 65_000)  # A container may have no more than 65,536.


def unused_id() -> int:
    taken = {user.pw_uid for user in pwd.getpwall()} | {owner for _, owner in _shared_files()}
    return next(number for number in _IDS if number not in taken)


def become(user: int, scratch: str) -> None:
    os.chown(scratch, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def remove_files_of(user: int) -> None:
    """Otherwise a job on the hidden inputs could leave them for the job whose output the student sees."""
    for path in (path for path, owner in _shared_files() if owner == user):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _shared_files() -> list[tuple[Path, int]]:
    found = []
    for path in (path for folder in _SHARED for path in Path(folder).glob("*")):
        try:
            found.append((path, path.lstat().st_uid))
        except FileNotFoundError:  # Another program has just removed it.
            continue
    return found
