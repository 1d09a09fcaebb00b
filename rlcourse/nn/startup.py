"""Starting TensorFlow: set up for small networks and, in commands, workers and notebooks, without its log noise."""

import gc
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from rlcourse.errors import RlcourseError

_QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
_FOR_SMALL_NETWORKS = {
    # Sharing one small operation between threads costs more than it saves, and far more if the cores are busy.
    "TF_NUM_INTRAOP_THREADS": "1",
    # XLA's older code generator, optimising less, compiles an update sooner, and the result is as quick.
    "XLA_FLAGS": "--xla_backend_optimization_level=1 --xla_backend_extra_options="
    "xla_cpu_disable_new_fusion_emitters,xla_cpu_disable_slp_vectorizer,xla_cpu_disable_loop_unrolling",
}


def suit_small_networks() -> None:
    """Choose whatever the user has not. TensorFlow reads these when it first runs something, and never again."""
    for name, value in _FOR_SMALL_NETWORKS.items():
        os.environ.setdefault(name, value)


def quieten_later(*, alone: bool = False) -> None:
    """Make TensorFlow start quietly if this process ever imports it. Every command and worker begins with this.

    A process that has the computer `alone` may run a large graph's operations side by side. Any other has one thread.
    """
    suit_small_networks()
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    if not alone:
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def import_quietly() -> None:
    """Import TensorFlow and Keras, set up for small networks and with no log lines. Call it before importing either."""
    quieten_later(alone=True)
    try:
        import keras  # noqa: F401
        import tensorflow as tf
    except ImportError as error:
        raise RlcourseError(
            f"TensorFlow cannot be imported: {str(error).strip().splitlines()[-1]} "
            "Reinstall rlcourse in a fresh virtual environment. Windows also needs the Visual C++ runtime."
        ) from error
    if tf.__version__.startswith("2.20."):  # Colab's announces its first compilation at any log level.
        with _stderr_hidden(), suppress(tf.errors.OpError):
            tf.function(tf.negative, jit_compile=True, autograph=False)(tf.constant(1.0))


class _QuietLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        # The import makes a great many objects that never become garbage. Looking through them takes seconds in all.
        collects = gc.isenabled()
        gc.disable()
        try:
            with _stderr_hidden():  # Some lines are written before TensorFlow has read its log level.
                super().exec_module(module)
        finally:
            gc.freeze()
            if collects:
                gc.enable()


class _QuietFinder:
    """Takes part in `import tensorflow`, since that line may be in an agent, a lesson or the user's own env."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "tensorflow" else None
        if spec is not None and spec.origin is not None:
            spec.loader = _QuietLoader(name, spec.origin)
        return spec


_FINDER = _QuietFinder()


@contextmanager
def _stderr_hidden() -> Iterator[None]:
    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
