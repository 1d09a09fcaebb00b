"""The part of the env doctor that tries `render()`."""

import inspect
from contextlib import suppress

import gymnasium as gym
import numpy as np

from rlcourse.core.environments.copying import copy_base
from rlcourse.core.user_code import describe_error
from rlcourse.diagnostics.findings import Diagnosis, Outcome
from rlcourse.render.record.camera import close_copy
from rlcourse.render.record.headless import OPENGL_FIX, lacks_opengl, offscreen_opengl
from rlcourse.render.record.speed import steps_per_second


def examine_rendering(base: gym.Env, diagnosis: Diagnosis) -> None:
    modes = base.metadata.get("render_modes") or []
    if "render.modes" in base.metadata:
        diagnosis.add("error", "rendering", 'metadata has the old key "render.modes".', 'Rename it "render_modes".')
    elif isinstance(modes, str):
        diagnosis.add("error", "rendering", "render_modes is a string.", f"Make it a list: [{modes!r}].")
    elif not modes and type(base).render is not gym.Env.render:
        diagnosis.add(
            "warning", "rendering", "render() exists, but no mode is declared.", 'Set metadata["render_modes"].'
        )
    if modes and steps_per_second(base) is None:
        diagnosis.add("warning", "rendering", "Clips cannot play at true speed.", 'Set metadata["render_fps"].')
    for mode in ("rgb_array", "ansi"):  # "human" would open a window.
        if mode in modes and (problem := _problem(base, mode)):
            level, message, fix = problem
            diagnosis.add(level, "rendering", f"In {mode} mode, render() {message}", fix)


def _problem(base: gym.Env, mode: str) -> Outcome | None:
    twin = copy_base(base, mode)
    problem = None if twin is None else _try(twin, mode)
    parameters = inspect.signature(type(base)).parameters.values()
    is_told = any(p.name == "render_mode" or p.kind is p.VAR_KEYWORD for p in parameters)
    if problem is None or problem[0] != "error" or base.render_mode == mode or not is_told:
        return problem
    # Some envs prepare to draw only if their constructor is given the mode.
    try:
        made = type(base)(**{**(base.spec.kwargs if base.spec else {}), "render_mode": mode})
    except Exception:
        fix = f"It may need the mode in its constructor. Examine one that is made with render_mode={mode!r}."
        return "warning", problem[1], fix
    return _try(made, mode)


def _try(env: gym.Env, mode: str) -> Outcome | None:
    try:
        with suppress(AttributeError):  # A property that cannot be set.
            env.render_mode = mode
        env.reset(seed=0)
        with offscreen_opengl():
            return _misfit(env.render(), mode)
    except Exception as error:
        message = f"raised {describe_error(error, one_line=True)}"
        if lacks_opengl(error):
            return "warning", message, OPENGL_FIX
        return "error", message, "Fix that line. render() takes no arguments."
    finally:
        with suppress(Exception):
            close_copy(env, shares_pygame=True)


def _misfit(frame: object, mode: str) -> Outcome | None:
    got = f"a {frame.dtype} array of shape {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
    if mode == "ansi":
        return None if isinstance(frame, str) else ("error", f"returned {got}.", "Return a string; do not print it.")
    fix = "Return a uint8 array of shape (height, width, 3)."
    if not isinstance(frame, np.ndarray) or frame.shape[2:] != (3,):
        return "error", f"returned {got}.", fix
    if frame.dtype != np.uint8:
        return "warning", f"returned {got}. rlcourse can film that, but Gymnasium asks for uint8.", fix
    return None
