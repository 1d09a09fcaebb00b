"""The housekeeping that agents with networks share, so that an algorithm's file holds only the algorithm."""

import dataclasses
from contextlib import ExitStack
from typing import ClassVar

import gymnasium as gym
import keras
from tensorflow import Tensor

from rlcourse.agents.base.builtin import BuiltInAgent, Function
from rlcourse.agents.base.devices import device_for
from rlcourse.agents.base.network_settings import NetworkSettings
from rlcourse.agents.base.registry import load_presets
from rlcourse.agents.base.variants import require_usual_actions
from rlcourse.core.adapters import INNER_MODELS
from rlcourse.core.environments.making import EnvInfo, EnvLike
from rlcourse.core.loop import Actor
from rlcourse.core.spaces.bounds import Bounds
from rlcourse.core.transition import Steps, Transition
from rlcourse.core.user_code import is_own_class
from rlcourse.errors import RlcourseError, warn
from rlcourse.nn import as_json, export
from rlcourse.nn.fast.compiled import Compiled
from rlcourse.nn.fast.predictor import Predictor
from rlcourse.nn.fast.weights import Watch
from rlcourse.nn.inputs import choose_encoder
from rlcourse.nn.keras_setup import require_tensorflow, standard_keras
from rlcourse.nn.models import Form, Layout, default_model
from rlcourse.nn.optimizers import Optimizer, make_optimizer, settings_implied_by
from rlcourse.nn.own_functions import fitted
from rlcourse.nn.own_models import clone, copy_weights, require_fit
from rlcourse.nn.scaling.growth import GrowthWatch
from rlcourse.nn.scaling.initialization import InitReport, initialize_output
from rlcourse.nn.scaling.scaler import InitSettings, Network, Scaler
from rlcourse.nn.scaling.warmup import WarmupActor
from rlcourse.storage.archive import Json
from rlcourse.storage.files import PathLike
from rlcourse.storage.named_arrays import Arrays

Tensors = dict[str, Tensor]  # A batch, or the results of learning from one.


class NeuralAgent(BuiltInAgent):
    """Makes the models, optimisers and compiled update that the settings describe, and runs the warm-up."""

    _experience_names: ClassVar[tuple[str, ...]] = ("memory",)
    _unsaved_names: ClassVar[tuple[str, ...]] = (
        "networks",
        "_watches",
        "_watched_at",
        "_growth",
        "_device",
        "_building",
    )
    plays_to_win = False
    _reward_sign = 0  # In a warm-up with two players, what the scaler's next reward is multiplied by.
    update: Compiled  # rl.compiled(self.gradient_step)
    predict: Predictor  # rl.predictor(self.model)
    _growth: GrowthWatch | None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "presets" not in vars(cls) and not is_own_class(cls):
            cls.presets = load_presets(cls.name)

    def __init__(
        self, env: EnvLike | EnvInfo, *, seed: int | None = None, preset: bool = True, **options: object
    ) -> None:
        require_tensorflow()
        self.networks: dict[str, Network] = {}  # By name. The one called "model" acts.
        with ExitStack() as self._building:  # `_settle` enters the device, once the settings say which.
            super().__init__(env, seed=seed, preset=preset, **options)
        del self._building
        self._watch_models()

    @property
    def model(self) -> keras.Model | None:
        """The Keras model that acts."""
        return self.networks["model"].model if self.networks else None

    @property
    def spread(self) -> Tensor | float:
        """The unit in which an update measures values: their spread under `init="scaled"`, and otherwise 1."""
        return self.scaler.spread

    @property
    def warming_up(self) -> bool:
        """Is the agent still taking its first random steps?"""
        return self.scaler.warming_up

    @property
    def init_reports(self) -> list[InitReport]:
        return self.scaler.reports

    def gradient_step(self, batch: Tensors) -> Tensors:
        """Learn from one batch, and return the losses to log. Override it, in ordinary Keras, to make a variant."""
        raise NotImplementedError

    def spent_on_warmup(self, steps: Steps) -> bool:
        """Count the steps and show them to the scaler. Return whether they were among the first random ones."""
        self.count(len(steps.rows))
        scaler = self.scaler
        if not scaler.warming_up:
            if scaler.awaits_reward:
                scaler.look_for_reward(steps, self.steps)
            return False
        scaler.warm_up(Steps([self._balanced(step) for step in steps.rows], steps.spaces), self.steps, self.rng)
        if not scaler.warming_up:
            self._end_warmup()
        return True

    def _balanced(self, step: Transition) -> Transition:
        """A game's values lie on both sides of 0, since each win is a loss too. So show every other reward negated."""
        if step.turn_passes and not self._reward_sign:
            self._reward_sign = 1
        if not (self._reward_sign and step.reward):
            return step
        self._reward_sign = -self._reward_sign
        return dataclasses.replace(step, reward=self._reward_sign * step.reward)

    def take_gradient_steps(self, batches: Arrays) -> None:
        """Call `gradient_step` for each batch. Every array has the shape (gradient steps, batch size, ...)."""
        if self.updates == self._watched_at:
            self._notice_changes()
        if self._refit_inputs(batches) and "return" in batches:
            return  # The returns were worked out by the networks as they were, from inputs that were far too large.
        self.metrics.update(self.update.stacked(batches))
        self.updates += len(batches["action"])
        self._fit_spread(batches)

    def _fit_spread(self, batches: Arrays) -> None:
        if "td_error" in self.update.results:
            self.scaler.fit_errors(self.update.results["td_error"], self.steps)

    def make_actor(self, env: gym.Env | EnvInfo, *, explore: bool, training: bool, env_index: int = 0) -> Actor:
        kind = WarmupActor if training and self.warming_up else self._actor_class(explore)
        return kind(self, env, explore=explore, training=training, env_index=env_index)

    def use_best_weights(self) -> None:
        self._notice_changes()
        super().use_best_weights()
        self._watch_models()

    def use_latest_weights(self) -> None:
        self._notice_changes()
        super().use_latest_weights()
        self._watch_models()

    def export(self, path: PathLike | None = None) -> keras.Model:
        """Return the policy as a Keras model that needs no rlcourse; and save it to `path`.

        It gives a score for each action, of which the highest is best, or else the continuous action itself.
        """
        require_usual_actions(self)
        if any(self._wrapper_statistics.values()):
            warn("The exported model needs observations as NormalizeObservation scaled them. Train without it.")
        with standard_keras(self._device):
            model = self._policy_model()
            if isinstance(space := self.env_info.action_space, gym.spaces.Box):
                model = export.with_bounds(model, self.encode, Bounds(space, type(self).__name__))
            if self.encode.shrink > 1:
                model = export.with_shrinking(model, self.encode)
        if path is not None:
            export.write_model(model, path)
        return model

    # Building.

    def _model(self, name: str, form: Form) -> keras.Model:
        """Return the model that was passed as `name=`, or else a new default one of that `form`."""
        settings = self.settings
        if name in self.own_parts:
            model = require_fit(self.own_parts[name], name, self.encode, form)
        else:
            layout = Layout(settings.hidden, settings.convolve, settings.init == "scaled", settings.scale_pixels)
            model = default_model(self.encode, form, self.rng, layout)
        for other in self.networks.values():
            if set(map(id, model.trainable_weights)) == set(map(id, other.model.trainable_weights)):
                raise RlcourseError(f"{other.name} and {name} have the same weights. Build a separate model for each.")
        if form.applies == "tanh":
            INNER_MODELS.add(model)
        self.networks[name] = Network(name, model, name not in self.own_parts, form.gives_values)
        return model

    def _target(self, name: str, action_size: int = 0) -> keras.Model:
        network = self.networks[name]
        network.target = clone(network.model, self.encode, action_size)
        return network.target

    def _optimizer(self, model: keras.Layer, rate_name: str = "learning_rate") -> Optimizer:
        given = self.own_parts.get("optimizer")
        rate = self.own_parts.get(rate_name, getattr(self.settings, rate_name))
        if isinstance(given, keras.Optimizer) and rate == self.settings.learning_rate:
            rate = None  # Its own, which may be a schedule.
        return make_optimizer(given, model.trainable_weights, rate, self.settings.max_grad_norm)

    def _prepare(self, *, warmup_steps: int = 0, scaling_steps: int = 0, undecided: bool = False) -> None:
        """With the models made, make `predict`, `update` and the scaler. `undecided` is how a policy should start."""
        settings, schemes = self.settings, self.settings.init.split("+")
        scheme = "keras" if schemes[-1] == "policy" else schemes[-1]
        init = settings if isinstance(settings, InitSettings) else InitSettings()
        lengths = {"least_steps": warmup_steps, "scaling_steps": scaling_steps}
        self.scaler = Scaler([*self.networks.values()], self.encode, scheme, init, settings.gamma, **lengths)
        if not self.networks:
            return
        if "policy" in schemes or (undecided and scheme == "scaled" and "model" not in self.own_parts):
            self.scaler.reports.append(initialize_output(self.model, "policy"))
        self.predict = Predictor(self.model, eager=settings.eager)
        code = {name for name, part in self.own_parts.items() if not isinstance(part, str)} - {"memory"}
        trusted = not (code or is_own_class(type(self)))  # Then there is no code of the user's to guard.
        self.update = Compiled(self.gradient_step, eager=settings.eager, trusted=trusted, names=self.own_parts)

    def _settle(self, tuned: Json, given: Json) -> NetworkSettings:
        own_models = {name: part for name, part in self.own_parts.items() if isinstance(part, keras.Model)}
        if own_models and not self._saved_settings:  # These two shape the default network.
            tuned = {key: value for key, value in tuned.items() if key not in ("shrink", "dueling")}
        for name, value in given.items():
            if name.endswith("learning_rate") and isinstance(value, keras.optimizers.schedules.LearningRateSchedule):
                self.own_parts[name] = value
                given[name] = float(value(0))
        implied: Json = {} if self._saved_settings else settings_implied_by(self.own_parts.get("optimizer"), given)
        if implied and "learning_rate" in self.own_parts:
            raise RlcourseError("Give the schedule to the optimizer itself, and leave out learning_rate=.")
        names = {field.name for field in dataclasses.fields(self.Settings)}
        implied = {name: value for name, value in implied.items() if name in names}
        if self._saved_settings:  # This may be another computer.
            implied["device"] = "cpu" if tuned.get("device") == "cpu" else "auto"
        settings = super()._settle(tuned | implied, given)
        self._device = device_for(
            self.env_info.observation_space, settings, [model for model in own_models.values() if model.weights]
        )
        self._building.enter_context(standard_keras(self._device))
        action_size = self._critics_action_size() if own_models else 0
        split = settings.split_parts and not getattr(settings, "normalize_observations", False)
        space = self.env_info.observation_space
        self.encode = choose_encoder(space, settings.shrink, own_models, action_size, split=split)
        return settings

    def _critics_action_size(self) -> int:
        """How many numbers of action the critics take after the observation."""
        return 0

    def _adapted(self, own: Function, ours: Function) -> Function:
        return fitted(own, ours) if ours.__annotations__["return"] is Tensor else super()._adapted(own, ours)

    def _actor_class(self, explore: bool) -> type[Actor]:
        return Actor

    def _policy_model(self) -> keras.Model:
        return clone(self.model, self.encode)

    # Target networks follow weights that were set by the warm-up, or by the user.

    def _end_warmup(self) -> None:
        for network in self.networks.values():
            was_set = network.is_default if self.scaler.scheme == "scaled" else network.gives_values
            if was_set and self.scaler.scheme != "keras" and network.target is not None:
                copy_weights(network.model.get_weights(), network.target)
        self._notice_changes()
        if self.scaler.scheme == "scaled" and "model" not in self.own_parts:
            self.best_weights = None  # They are from before any learning, and in no particular units.

    def _refit_inputs(self, batches: Arrays) -> bool:
        """Widen the scaling of any feature that has outgrown it. Return whether that changed the networks' outputs."""
        if self._growth is None:
            models = [model for network in self.networks.values() if network.is_default for model in network.both]
            self._growth = GrowthWatch(models, self.encode)
        reports, changed = self._growth.fit(batches)
        if reports:
            self.scaler.reports.append(InitReport("scaled", self.steps, tuple(reports)))
        return changed

    def _watch_models(self) -> None:
        self._growth = None  # It is made again, from the weights as they then are.
        self._watched_at = self.updates
        self._watches = [(n, Watch(n.model), Watch(n.target)) for n in self.networks.values() if n.target is not None]

    def _notice_changes(self) -> None:
        for network, model, target in self._watches if self.updates == self._watched_at else ():
            if model.changed() and not target.changed():
                copy_weights(network.model.get_weights(), network.target)
        self._watch_models()

    # Saving.

    def _tracked(self) -> dict[str, object]:
        self._notice_changes()
        return super()._tracked()

    def _recipe(self) -> Json:
        return super()._recipe() | as_json.describe_parts(self.own_parts)

    def _loaded(self) -> None:
        self._watch_models()
