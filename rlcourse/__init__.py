"""A reinforcement-learning course that trains in seconds and names your mistakes."""

import lazy_loader as _lazy

from rlcourse.envs.registry import register_envs as _register_envs
from rlcourse.errors import wrong_backend as _wrong_backend

__version__ = "0.1.0"
_register_envs()

# The names in __init__.pyi are imported on first use, because TensorFlow takes seconds and much works without it.
_import, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    try:
        globals()[name] = value = _import(name)
    except ModuleNotFoundError as error:
        if error.name in ("jax", "torch", "openvino"):  # Keras has been told to use it.
            raise _wrong_backend(error.name) from None
        raise
    return value
