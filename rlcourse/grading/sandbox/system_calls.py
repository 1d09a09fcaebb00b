"""Closing, with seccomp, what neither Landlock nor a change of user does. Bubblewrap's namespaces need none of it."""

import errno
import os
import socket

from seccompy import ArgCmp, CmpOp, Filter, syscalls

_REFUSED = {
    "the network, and local services": "socket connect bind io_uring_setup",
    "stores that outlive a job": "shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop semtimedop semctl "
    "mq_open mq_unlink add_key request_key keyctl",
    "other processes": "ptrace process_vm_readv process_vm_writev tkill pidfd_send_signal pidfd_getfd setpriority",
    "what an old Landlock lets through": "truncate openat2",
    "the kernel's own": "unshare setns bpf perf_event_open syslog",
}
# These report success and do nothing, since copying a file or starting a program makes them in passing.
_IGNORED = {
    "a file's attributes, which Landlock does not guard": "chmod fchmod fchmodat fchmodat2 chown fchown lchown "
    "fchownat utime utimes futimesat utimensat setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr "
    "fremovexattr removexattrat file_setattr",
    "leaving the group that is killed when the job ends": "setsid setpgid",
    "slowing another process": "sched_setaffinity sched_setscheduler sched_setattr ioprio_set",
}
_SIGNALS = ("kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
_SET_OWNER = (8, 15)  # Of fcntl. A file's owner is sent signals.
_IOCTLS = (0x8901, 0x8902, 0x40086602, 0x401C5820)  # The same for a socket, and a file's flags.
_X32, _X32_ONLY = 0x40000000, range(512, 548)  # On x86-64, each call has a second number.


def restrict() -> None:
    """Call it before any thread starts: it binds this thread, and whatever that starts later."""
    known = syscalls.X86_64_SYSCALLS if syscalls.arch() == "x86_64" else syscalls.AARCH64_SYSCALLS
    rules: list[tuple[str, int, list[ArgCmp]]] = []
    rules += [(name, errno.EPERM, []) for name in " ".join(_REFUSED.values()).split()]
    rules += [(name, 0, []) for name in " ".join(_IGNORED.values()).split()]
    rules += [(name, errno.EPERM, [ArgCmp(0, CmpOp.NE, os.getpid())]) for name in _SIGNALS]
    rules += [("prlimit64", errno.EPERM, [ArgCmp(0, CmpOp.NE, 0)])]
    rules += [("fcntl", errno.EPERM, [_has(1, command)]) for command in _SET_OWNER]
    rules += [("ioctl", errno.EPERM, [_has(1, request)]) for request in _IOCTLS]
    # asyncio needs a pair of streams. A pair of another kind could send to any local service.
    rules += [("socketpair", errno.EPERM, [_has(1, kind, 0xF)]) for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW)]
    # Before Linux 6.2, Landlock lets a file that is not opened for writing be emptied.
    for name, index in (("open", 1), ("openat", 2)):
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            rules += [(name, errno.EPERM, [_has(index, mode | os.O_TRUNC, os.O_ACCMODE | os.O_TRUNC)])]

    native, second = Filter(), Filter()
    for name, error, conditions in rules:
        if name in known:
            native.errno(name, error, args=conditions)
            second.errno(_X32 | known[name], errno.ENOSYS)
    for number in _X32_ONLY:
        second.errno(_X32 | number, errno.ENOSYS)
    native.load()
    second.load()


def _has(index: int, value: int, mask: int = 0xFFFFFFFF) -> ArgCmp:
    return ArgCmp(index, CmpOp.MASKED_EQ, value, mask)
