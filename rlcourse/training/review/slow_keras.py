"""Noticing an agent that calls Keras's `predict` or `fit` in its loop, where each call's set-up outweighs its work."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rlcourse.core.user_code import is_own_class
from rlcourse.errors import warn

MANY_CALLS = 20
_FAST_PATHS = {
    "predict": "Make `predict = rlcourse.predictor(model)` once, and call that in its place.",
    "fit": "Write the update with tf.GradientTape, and wrap it in `rlcourse.compiled`.",
}


@contextmanager
def hinting_at_fast_paths(agent: object) -> Iterator[None]:
    """Inside, count the calls of each slow method, and warn once for each that is called again and again."""
    if "keras" not in sys.modules or not is_own_class(type(agent)):
        yield
        return
    model = sys.modules["keras"].Model
    originals = {name: getattr(model, name) for name in _FAST_PATHS}
    for name, method in originals.items():
        setattr(model, name, _counted(name, method))
    try:
        yield
    finally:
        for name, method in originals.items():
            setattr(model, name, method)


def _counted(name: str, method: Callable[..., object]) -> Callable[..., object]:
    calls = itertools.count(1)

    @functools.wraps(method)
    def counted(*arguments: object, **keywords: object) -> object:
        if next(calls) == MANY_CALLS:
            warn(
                f"model.{name} is being called in a loop. It sets up a data pipeline each time, which for a small "
                f"batch takes far longer than the network does. {_FAST_PATHS[name]}"
            )
        return method(*arguments, **keywords)

    return counted
