"""Choosing between one softmax over whole actions and one for each of their components."""

from collections.abc import Callable

import keras

from rlcourse.agents.base.neural import NeuralAgent
from rlcourse.agents.categorical import Categorical
from rlcourse.agents.factored import Factored, ListedFactored
from rlcourse.core.spaces.components import Components
from rlcourse.core.spaces.encoding import Encoder
from rlcourse.core.spaces.indexing import Indexer, discrete_actions
from rlcourse.core.spaces.legal import MAX_ACTIONS
from rlcourse.errors import RlcourseError
from rlcourse.nn.inputs import symbolic_inputs
from rlcourse.nn.models import Form
from rlcourse.nn.own_models import require_fit

FACTORED = "Give each component of an action its own softmax. False has one output for each combination."


def discrete_policy(agent: NeuralAgent, factored: bool, *functions: Callable) -> Categorical | Factored:
    space = agent.env_info.action_space
    components = Components(space)
    if factored and 0 < components.total < components.count:
        if components.count > MAX_ACTIONS:
            return Factored(Indexer(space), *functions)
        if not _own_model_gives(agent, components.count):
            return ListedFactored(Indexer(space), *functions)
    return Categorical(discrete_actions(space, type(agent).__name__), *functions)


def scoring_each_action(model: keras.Model, distribution: object, encoder: Encoder) -> keras.Model:
    """Return a model with a score for each whole action, if they can be listed."""
    if not isinstance(distribution, ListedFactored):
        return model
    inputs = symbolic_inputs(encoder)
    adding = keras.layers.Dense(distribution.actions.count, use_bias=False, trainable=False)
    outputs = adding(model(inputs))
    adding.set_weights([distribution.membership])
    return keras.Model(inputs, outputs)


def _own_model_gives(agent: NeuralAgent, outputs: int) -> bool:
    if "model" not in agent.own_parts:
        return False
    try:
        require_fit(agent.own_parts["model"], "model", agent.encode, Form(outputs))
    except RlcourseError:
        return False
    return True
