"""A user's Keras models, optimiser, schedules and losses as plain data, where that needs no code."""

import inspect
import json
from collections.abc import Mapping

import keras

from rlcourse.errors import RlcourseError
from rlcourse.nn.optimizers import Schedule
from rlcourse.nn.structure import all_layers
from rlcourse.storage.archive import Json

# These hold code, or open files of their own accord.
_REFUSED = {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
_REFUSED |= {"StringLookup", "IntegerLookup", "TextVectorization"}
_PARTS: tuple[str, ...] = (
    "keras.layers",
    "keras.initializers",
    "keras.regularizers",
    "keras.constraints",
    "keras.src.ops.numpy",
)
_PARTS += ("keras.optimizers", "keras.optimizers.schedules", "keras.losses")
_CONTAINERS = {"Sequential", "Functional", "DTypePolicy", "__keras_tensor__", "__tuple__", "__slice__"}


def describe_parts(parts: Mapping[str, object]) -> Json:
    """Return the entries of a saved agent from which `rebuild_parts` makes these again."""
    models = {name: part for name, part in parts.items() if isinstance(part, keras.Model)}
    others = {name: _to_data(part) for name, part in parts.items() if name not in models}
    first_seen: dict[int, tuple[str, int]] = {}
    shared = []
    for name, model in models.items():
        for index, layer in enumerate(_weighted_layers(model)):
            if first_seen.setdefault(id(layer), (name, index)) != (name, index):
                shared.append([name, index, *first_seen[id(layer)]])
    return {
        "models": {name: _to_data(model) for name, model in models.items()},
        "shared_layers": shared,
        "keras_parts": {name: data for name, data in others.items() if data is not None},
    }


def rebuild_parts(saved: Json, given: Mapping[str, object]) -> dict[str, object]:
    """Return the parts that the file describes, but for those that are `given`."""
    parts = {name: _from_data(data) for name, data in saved.get("keras_parts", {}).items() if name not in given}
    for name, data in saved["models"].items():
        if name in given:
            continue
        if data is None and name not in saved.get("other_arguments", [name]):
            continue  # The user's own constructor makes it.
        if data is None:
            raise RlcourseError(
                f"This agent's {name} has code of your own in it (a subclass or a Lambda), and a saved file holds "
                f"no code. Build the model again and use rlcourse.load(path, {name}=...); its weights are saved."
            )
        parts[name] = _with_shared_layers(name, _from_data(data), saved.get("shared_layers", []), {**parts, **given})
    return parts


def _with_shared_layers(
    name: str, model: keras.Model, shared: list[list], others: Mapping[str, keras.Model]
) -> keras.Model:
    """Each model is described apart, so a trunk that two of them share has been made twice."""
    layers = _weighted_layers(model)
    originals = {id(layers[i]): _weighted_layers(others[other])[j] for this, i, other, j in shared if this == name}
    if not originals:
        return model
    return keras.models.clone_model(model, clone_function=lambda x: originals.get(id(x), x), recursive=True)


def _weighted_layers(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in all_layers(model) if layer.weights and not isinstance(layer, keras.Model)]


def _to_data(part: object) -> Json | str | None:
    """Return None if the part needs the user's code to be rebuilt."""
    if isinstance(part, str):  # The name of an optimiser or a loss.
        return part
    if inspect.isfunction(part) and getattr(keras.losses, name := part.__name__, None) is part:
        return name
    if not isinstance(part, keras.Model | keras.Optimizer | keras.Loss | Schedule):
        return None
    try:
        data = json.loads(json.dumps(keras.saving.serialize_keras_object(part)))
    except (TypeError, ValueError, NotImplementedError):
        return None
    data.pop("compile_config", None)
    return data if _is_plain(data) else None


def _from_data(data: Json | str) -> object:
    if isinstance(data, str):
        return data
    if not _is_plain(data):
        raise RlcourseError("The saved model names code that is not a standard Keras layer, so it is refused.")
    try:
        return keras.saving.deserialize_keras_object(_for_this_keras(data), safe_mode=True)
    except TypeError as error:
        cause = str(error).strip().splitlines()[-1][:200]
        raise RlcourseError(
            f"Keras {keras.__version__} cannot rebuild the saved model ({cause}). "
            "If a newer Keras saved it, upgrade Keras; otherwise the file is damaged."
        ) from error


def _for_this_keras(data: Json) -> object:
    """Drop the unused options that a newer Keras wrote, so that a laptop's agent opens on Colab."""
    if isinstance(data, list):
        return list(map(_for_this_keras, data))
    if not isinstance(data, dict):
        return data
    data = {key: _for_this_keras(value) for key, value in data.items()}
    module = getattr(keras, str(data.get("module")).removeprefix("keras."), None)
    kind = getattr(module, str(data.get("class_name")), None)
    if data.get("module") in _PARTS and isinstance(kind, type):
        constructors = [vars(base)["__init__"] for base in kind.__mro__ if "__init__" in vars(base)]
        known = {name for constructor in constructors for name in inspect.signature(constructor).parameters}
        data["config"] = {key: value for key, value in data["config"].items() if value is not None or key in known}
    return data


def _is_plain(data: object) -> bool:
    if isinstance(data, list):
        return all(map(_is_plain, data))
    if not isinstance(data, dict):
        return True
    if "class_name" in data:
        name, module = data["class_name"], data.get("module") or "keras"
        standard = module in _PARTS or (name in _CONTAINERS and module.partition(".")[0] == "keras")
        if name in _REFUSED or name == "function" or not standard:
            return False
    return all(map(_is_plain, data.values()))
