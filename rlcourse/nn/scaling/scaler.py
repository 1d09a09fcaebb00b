"""What `init=` does for a built-in agent: from the first random steps to the layers at each end of its networks."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import keras
import numpy as np
from tensorflow import Tensor

from rlcourse.core.settings import setting
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.transition import Steps
from rlcourse.nn.scaling import layers
from rlcourse.nn.scaling.initialization import InitReport, LayerReport, initialize_output
from rlcourse.nn.scaling.inputs import set_inputs
from rlcourse.nn.scaling.warmup import Warmup
from rlcourse.storage.archive import Json
from rlcourse.storage.named_arrays import Arrays

MAX_ERROR = 4.0  # A mean squared error above this, in spreads, shows that the values have outgrown their spread.
NARROWING = 8.0  # What the spread is divided by when the values have run away.


@dataclass(frozen=True, kw_only=True)
class InitSettings:
    init_steps: int | None = setting(None, "Random steps for `init`'s statistics, at least. None chooses.", low=1)
    init_bias: bool = setting(True, "Whether `init` sets the value output's bias, or mean.")
    init_kernel: bool = setting(True, "Whether `init` sets the value output's kernel, or spread.")
    init_bound: float | None = setting(None, "The optimistic value. None estimates it.", low=-np.inf)


@dataclass
class Network:
    """One of an agent's models, as scaling sees it."""

    name: str
    model: keras.Model
    is_default: bool  # The user's own has no scaling layers.
    gives_values: bool
    target: keras.Model | None = None

    @property
    def both(self) -> list[keras.Model]:
        return [self.model] if self.target is None else [self.model, self.target]


class Scaler:
    """Runs the warm-up, sets the networks from it, and keeps the values' spread fitting afterwards."""

    def __init__(
        self,
        networks: Sequence[Network],
        encoder: Encoder,
        scheme: str,
        settings: InitSettings,
        gamma: float,
        *,
        least_steps: int,
        scaling_steps: int,
    ) -> None:
        """The warm-up lasts `least_steps`, and then until the scheme has its data: `scaling_steps`, for "scaled"."""
        self._networks, self._encoder, self._settings, self._gamma = networks, encoder, settings, gamma
        self._values = [network for network in networks if network.gives_values]
        self._spread_layer = layers.find(self._values[0].model, layers.VALUES) if self._values else None
        self.scheme = "keras" if scheme == "scaled" and not any(n.is_default for n in networks) else scheme
        needed = settings.init_steps or (scaling_steps if self.scheme == "scaled" else 100)
        self.warmup = Warmup(encoder, least_steps, self.scheme, 0 if self.scheme == "keras" else needed)
        self.warming_up = least_steps > 0 or self.scheme != "keras"
        self.awaits_reward = False  # To take the values' spread from, since the warm-up had none.
        self.reports: list[InitReport] = []
        self._ceiling = 0.0  # The highest return that the rewards so far allow.
        self._runs_away = False  # The values are above it.

    @property
    def spread(self) -> Tensor | float:
        return 1.0 if self._spread_layer is None else self._spread_layer.gamma[0]

    @property
    def scales_values(self) -> bool:
        return self._spread_layer is not None

    def warm_up(self, steps: Steps, count: int, rng: np.random.Generator) -> None:
        """Take in random steps, of which there have now been `count`, and set the networks if that is enough."""
        self.warmup.add(steps.rows)
        if not any(self.warmup.ends_with(step, count) for step in steps.rows):
            return
        self.warming_up = False
        observations, transitions = self.warmup.take()
        if self.scheme == "scaled":
            mean, spread = layers.value_statistics(transitions, self._gamma)
            spread = spread if self._settings.init_kernel else 1.0
            note = "" if spread else "until there is a reward"
            values = self._set_values(mean if self._settings.init_bias else 0.0, spread or 1.0, note)
            self.reports.append(InitReport("scaled", len(transitions), (*self._set_inputs(observations), *values)))
            self.awaits_reward = bool(values) and not spread
        elif self.scheme != "keras":
            bias, kernel, bound = self._settings.init_bias, self._settings.init_kernel, self._settings.init_bound
            for network in self._values:
                seed = int(rng.integers(2**31))
                options: Json = {"gamma": self._gamma, "bias": bias, "kernel": kernel, "bound": bound, "seed": seed}
                self.reports.append(initialize_output(network.model, self.scheme, transitions=transitions, **options))

    def scale_observations(self, observations: np.ndarray, count: int) -> None:
        """End the warm-up of an agent that learns no values, and has kept its own random steps."""
        self.warming_up = False
        self.reports.append(InitReport("scaled", count, tuple(self._set_inputs(observations))))

    def look_for_reward(self, steps: Steps, count: int) -> None:
        """With no reward, every value was in units of the spread, whatever that is. So the first one can choose it."""
        if reward := next((step.reward for step in steps.rows if step.reward), 0.0):
            self.awaits_reward = False
            reports = self._set_values(0.0, abs(reward) / 4, "from the first reward")
            self.reports.append(InitReport("scaled", count, tuple(reports)))

    def fit_errors(self, errors: np.ndarray, count: int) -> None:
        """If the errors, in spreads, have become large, widen the spread by a power of two. No value changes."""
        flat = errors.ravel()
        if flat.dot(flat) <= MAX_ERROR * flat.size or self._runs_away or not self._fits_spread:
            return
        factor = 2.0 ** math.ceil(math.log2(np.square(flat, dtype=float).mean()) / 2)
        for model in (model for network in self._values for model in network.both):
            layers.widen(model, factor)
        self._report_change(count, f"widened {factor:g} times, since the errors had outgrown it")

    def fit_values(self, batches: Arrays, mean_value: float, count: int) -> None:
        """If the values have risen above any possible return, narrow the spread, which also draws them back.

        A network's noise is in proportion to the spread. A maximum over actions turns noise into a rise, and where that
        outweighs a step's reward, the values climb without end. Widening for their errors would only speed that up.
        """
        if not self._fits_spread:
            return
        self._ceiling = max(self._ceiling, layers.highest_return(batches))
        if mean_value <= self._ceiling:
            self._runs_away = False
            return
        mean, spread = layers.value_scaling(self._spread_layer)
        self._runs_away = mean_value > max(self._ceiling, mean) + spread
        least = float(np.abs(batches["reward"]).max()) / 4  # As a first reward would set it.
        if self._runs_away and 0 < 2 * least <= spread:
            self._set_values(mean, max(least, spread / NARROWING), "")
            self._report_change(count, "narrowed, since the values were above any possible return")

    @property
    def _fits_spread(self) -> bool:
        return self.scheme == "scaled" and self._settings.init_kernel and all(n.is_default for n in self._values)

    def _report_change(self, count: int, note: str) -> None:
        reports = [LayerReport(f"{network.name}/{layers.VALUES}", None, None, note) for network in self._values]
        self.reports.append(InitReport("scaled", count, tuple(reports)))

    def state(self) -> Mapping[str, object]:
        flags = {"warming_up": self.warming_up, "awaits_reward": self.awaits_reward, "runs_away": self._runs_away}
        reports = [dataclasses.asdict(report) for report in self.reports]
        return {**flags, "ceiling": self._ceiling, "warmup": self.warmup.state(), "reports": reports}

    def restore(self, state: Json) -> None:
        self.warming_up, self.awaits_reward = state["warming_up"], state["awaits_reward"]
        self._ceiling, self._runs_away = state.get("ceiling", 0.0), state.get("runs_away", False)
        self.warmup.restore(state["warmup"])
        self.reports = [InitReport.from_json(report) for report in state["reports"]]

    def _set_inputs(self, observations: np.ndarray) -> list[LayerReport]:
        defaults = [network for network in self._networks if network.is_default]
        return [report for n in defaults for report in set_inputs(n.name, n.model, observations, self._encoder)]

    def _set_values(self, mean: float, spread: float, note: str) -> list[LayerReport]:
        scaled = [network for network in self._values if network.is_default]
        for model in (model for network in scaled for model in network.both):
            layers.set_value_scaling(layers.find(model, layers.VALUES), mean, spread)
        return [LayerReport(f"{network.name}/{layers.VALUES}", mean, spread, note) for network in scaled]
