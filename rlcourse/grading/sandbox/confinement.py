"""What a worker does to itself before it runs a student's code."""

import ctypes
import math
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

SCRATCH = "/scratch"
MAX_FILE_BYTES = 64 * 2**20
_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_SET_CHILD_SUBREAPER, _CAPABILITIES_VERSION = 36, 0x20080522


def apply_limits(megabytes: int, seconds: float) -> None:
    """Have the system enforce what it can. The grader watches time and memory too, on every platform."""
    try:
        import resource
    except ImportError:  # Windows.
        return
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
    limits[resource.RLIMIT_CPU] = math.ceil(sum(os.times()[:2]) + 2 * seconds)
    if sys.platform == "linux":  # Not RLIMIT_AS: TensorFlow reserves far more addresses than it uses.
        in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        limits[resource.RLIMIT_DATA] = in_use + megabytes * 2**20
    for kind, value in limits.items():
        with suppress(ValueError, OSError):  # A lower limit is in force already.
            resource.setrlimit(kind, (value, value))


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def adopt_orphans() -> None:
    """Become the parent of whatever a job abandons, so that its time and memory are still counted."""
    _call("prctl", _SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def wait_for_orphans() -> None:
    with suppress(ChildProcessError):
        while True:
            os.wait()


def drop_capabilities() -> None:
    """Leave root with no more power than any owner of files."""
    _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)())


def enter_namespaces() -> None:
    """Inside bubblewrap: get empty folders to write in, and a process tree that ends when the job does."""
    _unshare(_NEW_MOUNTS | _NEW_IPC | _NEW_PIDS | _NEW_NETWORK)
    # If Python itself is installed under /tmp, that has to stay as it is: read-only.
    for folder in (SCRATCH, "/dev/shm", *([] if os.listdir("/tmp") else ["/tmp"])):
        _call("mount", b"tmpfs", folder.encode(), b"tmpfs", ctypes.c_ulong(0), f"size={MAX_FILE_BYTES}".encode())
    _unshare(_NEW_MOUNTS)  # Mounts inherited from another user namespace cannot be undone.
    for _ in range(2):  # The first child is process 1, which signals do not treat as an ordinary process.
        if child := os.fork():
            os.waitpid(child, 0)
            os._exit(0)


def _unshare(flags: int) -> None:
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USER | flags)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function} failed")
