"""Starting a network's output layer near the numbers that it will have to predict.

    reward      bias = mean reward; kernel orthogonal, with gain = the rewards' standard deviation
    return      the same, from discounted returns, which is what a value function predicts
    optimistic  bias = an upper bound on the value, so that whatever is untried looks good
    policy      kernel 100 times smaller and no bias, so that the first policy is nearly uniform

The `reward` scheme is from the Trickster library, and `policy` from Andrychowicz et al. (2020).
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import keras
import numpy as np

from rlcourse.core.adapters import random_policy
from rlcourse.core.environments.making import EnvLike, opened
from rlcourse.core.loop import play
from rlcourse.core.seeds import episode_seeds, global_generators_kept, resolve_seed
from rlcourse.core.transition import Transition
from rlcourse.errors import RlcourseError, require_count, suggest
from rlcourse.nn.scaling.warmup import enough_for, observed_returns
from rlcourse.nn.structure import activations, output_layers
from rlcourse.storage.archive import Json

SCHEMES = ("reward", "return", "optimistic", "policy")
MIN_GAIN = 0.1  # Constant rewards have no spread, and a zero kernel passes no gradient to the layers below.
POLICY_SCALE = 0.01
ACTION_STD = 0.5
Head = tuple[keras.Layer, list[keras.Operation]]  # An output layer, and what comes after it.

# What to feed each activation so that it gives y.
_INVERSES = {
    "linear": lambda y: y,
    "relu": lambda y: y if y > 0 else math.nan,
    "tanh": math.atanh,
    "sigmoid": lambda y: math.log(y / (1 - y)),
    "softplus": lambda y: y + math.log(-math.expm1(-y)),
    "exponential": math.log,
}


@dataclass(frozen=True)
class LayerReport:
    """`bias` and `gain` are None where the layer was left alone. For `policy`, the gain is a factor.

    For a value's scaling layer, they are the mean and the spread.
    """

    name: str
    bias: float | None
    gain: float | None
    note: str = ""

    def __str__(self) -> str:
        if self.name.endswith("_scaling"):
            numbers = [] if self.bias is None else [f"mean {self.bias:.4g}, spread {self.gain:.4g}"]
            return f"{self.name}: " + "; ".join(filter(None, [*numbers, self.note]))
        bias = "bias unchanged" if self.bias is None else f"bias {self.bias:.4g}"
        gain = "kernel unchanged" if self.gain is None else f"kernel gain {self.gain:.4g}"
        return f"{self.name}: {bias}, {gain}" + (f" ({self.note})" if self.note else "")


@dataclass(frozen=True, repr=False)
class InitReport:
    scheme: str
    steps: int  # Environment steps that the statistics came from.
    layers: tuple[LayerReport, ...]

    def __repr__(self) -> str:
        return "\n  ".join([f"{self.scheme!r} initialisation from {self.steps} steps", *map(str, self.layers)])

    @classmethod
    def from_json(cls, data: Json) -> "InitReport":
        return cls(data["scheme"], data["steps"], tuple(LayerReport(**layer) for layer in data["layers"]))


def initialize_output(
    model: keras.Model,
    scheme: str = "return",
    *,
    env: EnvLike | None = None,
    transitions: Iterable[Transition] | None = None,
    steps: int = 100,
    gamma: float = 0.99,
    bias: bool = True,
    kernel: bool = True,
    bound: float | None = None,
    heads: Sequence[str] | None = None,
    std_head: str | None = None,
    seed: int | None = None,
) -> InitReport:
    """Set the output layers of any built Keras model in place, and report what was set.

    The data are `transitions`, or about `steps` random steps in `env`. `policy` needs none, and neither does
    `optimistic` if it is given its `bound`. `bias` and `kernel` switch the two halves of a scheme. `heads`
    names the layers to set, when not all the output layers are meant. Under `policy`, the layer `std_head`
    starts at an action standard deviation of 0.5; if it has no activation, it is read as the logarithm.
    """
    if scheme not in SCHEMES:
        raise RlcourseError(f"There is no scheme {scheme!r}. {suggest(str(scheme), SCHEMES)}")
    if not 0 <= gamma <= 1:
        raise RlcourseError(f"gamma must be a number from 0 to 1, but it is {gamma!r}.")
    seed, layers = resolve_seed(seed), _chosen_layers(model, heads, std_head)
    if scheme == "policy":
        reports = [_start_policy(*layer, bias, kernel, std_head) for layer in layers]
        return InitReport(scheme, 0, tuple(reports))

    data: list[Transition] = []
    if scheme != "optimistic" or bound is None:
        data = random_steps(env, scheme, steps, seed) if transitions is None else list(transitions)
    level, spread = _statistics(scheme, data, gamma, bound)
    rng = np.random.default_rng(seed)
    reports = [_start_value(*layer, level if bias else None, spread if kernel else None, rng) for layer in layers]
    return InitReport(scheme, len(data), tuple(reports))


def value_bound(rewards: np.ndarray, gamma: float) -> float:
    """Return the most that an episode can be worth, if no reward is above the best of these."""
    best = float(np.max(rewards))
    if best <= 0:
        return best  # Every further step can only cost, so the best episode is one step long.
    if gamma == 1:
        raise RlcourseError("With gamma=1, positive rewards put no bound on the value. Give one yourself.")
    return best / (1 - gamma)


def _statistics(scheme: str, data: list[Transition], gamma: float, bound: float | None) -> tuple[float, float | None]:
    if scheme == "optimistic" and bound is not None:
        return float(bound), None
    rewards = np.array([step.reward for step in data], float)
    if not len(rewards) or not np.isfinite(rewards).all():
        raise RlcourseError(f"The {scheme!r} scheme needs at least one transition, and finite rewards.")
    if scheme == "optimistic":
        return value_bound(rewards, gamma), None
    targets = rewards if scheme == "reward" else observed_returns(data, gamma)
    return float(targets.mean()), float(targets.std())


def random_steps(env: EnvLike | None, scheme: str, steps: int, seed: int) -> list[Transition]:
    if env is None:
        raise RlcourseError(f"The {scheme!r} scheme needs data. Pass env=... or transitions=....")
    steps, data = require_count("steps", steps), []
    with global_generators_kept(seed), opened(env) as made:
        for transition in play(random_policy(made, seed), [made], episode_seeds(seed, "train")):
            data.append(transition)
            if enough_for(scheme, steps, len(data), transition):
                break
    return data


def _chosen_layers(model: keras.Model, heads: Sequence[str] | None, std_head: str | None) -> list[Head]:
    if not isinstance(model, keras.Model) or not model.weights:
        raise RlcourseError("Expected a Keras model with weights. Start it with keras.Input, or call it once.")
    found = {layer.name: (layer, after) for layer, after in output_layers(model)}
    if not found:
        raise RlcourseError("The model has no output layer with a kernel. End it with keras.layers.Dense.")
    names = list(found) if heads is None else [heads] if isinstance(heads, str) else list(heads)
    known: dict[str, Head] = {layer.name: (layer, []) for layer in model.layers if hasattr(layer, "kernel")} | found
    names = list(dict.fromkeys(itertools.chain(names, [std_head] if std_head else [])))
    for name in names:
        if name not in known:
            raise RlcourseError(f"The model has no output layer {name!r}. {suggest(name, known)}")
    return [known[name] for name in names]


def _start_value(
    layer: keras.Layer,
    after: list[keras.Operation],
    level: float | None,
    spread: float | None,
    rng: np.random.Generator,
) -> LayerReport:
    notes, gain = [], None
    if spread is not None:
        gain = max(spread, MIN_GAIN)
        orthogonal = keras.initializers.Orthogonal(gain, seed=int(rng.integers(2**31)))
        layer.kernel.assign(orthogonal(layer.kernel.shape))
        if spread < MIN_GAIN:
            notes.append(f"the gain was raised from {spread:.3g} to its floor")
    bias, note = (None, "") if level is None else _set_bias(layer, after, level)
    return LayerReport(layer.name, bias, gain, "; ".join(filter(None, [*notes, note])))


def _start_policy(
    layer: keras.Layer, after: list[keras.Operation], bias: bool, kernel: bool, std_head: str | None
) -> LayerReport:
    if kernel:
        layer.kernel.assign(layer.kernel * POLICY_SCALE)
    value, note = None, ""
    if bias and layer.name == std_head:
        value, note = _set_bias(layer, after, ACTION_STD if activations(layer, after) else math.log(ACTION_STD))
    elif bias and layer.bias is not None:
        value = 0.0
        layer.bias.assign(np.zeros(layer.bias.shape))
    return LayerReport(layer.name, value, POLICY_SCALE if kernel else None, note)


def _set_bias(layer: keras.Layer, after: list[keras.Operation], output: float) -> tuple[float | None, str]:
    """Choose the bias so that `output` comes out at the far end of any activations."""
    if layer.bias is None:
        return None, "the layer has no bias"
    names, value = activations(layer, after), output
    for name in reversed(names):
        try:
            value = _INVERSES[name](value)
        except (KeyError, ValueError, ZeroDivisionError, OverflowError):
            value = math.nan
        if math.isnan(value):
            return None, f"no bias is known to give {output:.4g} after {name}; a value needs a linear output"
    layer.bias.assign(np.full(layer.bias.shape, value))
    return value, f"{output:.4g} after {', '.join(names)}" if names else ""
