"""How much this computer can do at once."""

import functools
import os
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress

import psutil
from threadpoolctl import ThreadpoolController


def cores() -> int:
    """How many this process may use. A worker of a sweep or of grading has one, since the others have work too."""
    from joblib import cpu_count  # It knows a container's limits, but is slow to import.

    return 1 if os.environ.get("TF_NUM_INTEROP_THREADS") == "1" else cpu_count()


def default_jobs() -> int:
    """One process for each core, as far as there is a gigabyte of memory for each to load TensorFlow in."""
    return max(1, min(psutil.cpu_count() or 1, 8, psutil.virtual_memory().available // 2**30))


def end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each one watches it."""
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(parent)
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):  # An env may have started a simulator.
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)


def one_numpy_thread() -> AbstractContextManager[object]:
    """Keep NumPy's matrix products on one thread for a while, unless the user has chosen a number.

    A network's products are too small to share out. The threads then wait for each other, and wait long if
    another program has one of the cores.
    """
    if os.environ.keys() & {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"}:
        return nullcontext()
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # It searches every loaded library, so only once.
