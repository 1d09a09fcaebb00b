"""Getting a picture out of any environment, whatever render mode it was made with."""

import functools
import inspect
import io
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any

import gymnasium as gym
import numpy as np

from rlcourse.core.environments.copying import copy_base, is_pygame, rewrap
from rlcourse.core.environments.making import EnvLike, is_instance, make_env, opened
from rlcourse.errors import warn
from rlcourse.render.clips.pixels import Peaks, as_rgb
from rlcourse.render.record.headless import OPENGL_FIX, headless, lacks_opengl, offscreen_opengl, pygame_is_running
from rlcourse.render.record.observations import ObservationArtist
from rlcourse.render.record.speed import steps_per_second
from rlcourse.render.record.terminal import draw_text

PICTURE_FPS, TEXT_FPS = 30, 4  # For an env that does not state its speed.


class Camera:
    """Takes the env's own picture, or its text, or failing both a drawing of the observation."""

    def __init__(self, env: gym.Env, mode: str | None, *, channels: bool) -> None:
        self.env = env
        self._mode = mode
        self._channels = channels
        self._artist = ObservationArtist(env.observation_space)
        self._has_drawn = self._has_pictures = self._has_light = False
        self._failure = ""
        self._peaks: Peaks = {}

    @property
    def fps(self) -> float:
        return steps_per_second(self.env) or (PICTURE_FPS if self._has_pictures else TEXT_FPS)

    def take(self, observation: Any) -> np.ndarray:
        if self._channels:
            return as_rgb(self._artist.draw_channels(observation))
        frame = None
        if self._mode is not None:
            try:
                frame = self._render()
            except NotImplementedError:
                self._mode = None
            except Exception as error:  # A run's GIF should not be lost for want of OpenGL.
                self._mode = None
                fix = OPENGL_FIX if lacks_opengl(error) else "Call env.render() yourself to see where."
                self._failure = f"failed ({type(error).__name__}: {error}), so the clip shows observations. {fix}"
        if frame is None and not self._has_drawn and self._mode == "human":
            self._mode = None  # It prints nothing, so whatever it does is meant for a screen.
        self._has_drawn |= frame is not None
        self._has_light = self._has_light or (frame is not None and bool(frame.any()))
        return as_rgb(self._artist.draw(observation)) if frame is None else frame

    def warn_if_no_picture(self) -> None:
        """Say so if the env should have given a picture, and the clip does not show one."""
        problem = self._failure
        offers_pictures = "rgb_array" in (self.env.metadata.get("render_modes") or []) and not self._channels
        if not problem and offers_pictures and not self._has_drawn:
            problem = "gave no picture, so the clip shows observations. In rgb_array mode, have it return an array."
        if not problem and self._has_pictures and not self._has_light:
            problem = 'gave only black frames. Check that it draws with render_mode="rgb_array" and no window.'
        if problem:
            warn(f"{type(self.env.unwrapped).__name__}.render() {problem}")

    def _render(self) -> np.ndarray | None:
        printed = io.StringIO()
        with _in_mode(self.env.unwrapped, self._mode), offscreen_opengl(), _without_sleep(), redirect_stdout(printed):
            result: Any = self.env.render()
        if result is None:
            result = printed.getvalue() or None
        if isinstance(result, list) and result and (isinstance(result[-1], str) or np.ndim(result[-1]) == 3):
            is_lines = isinstance(result[-1], str) and not str(self._mode).endswith("_list")
            result = "\n".join(result) if is_lines else result[-1]
        if isinstance(result, io.StringIO):
            result = result.getvalue()
        if result is None:
            return None
        self._has_pictures |= not isinstance(result, str)
        return as_rgb(draw_text(result) if isinstance(result, str) else result, self._peaks)


@contextmanager
def filming(env: EnvLike, *, channels: bool) -> Iterator[Camera]:
    """Yield a camera on an env that may be stepped freely: a copy, wherever one can be made."""
    with ExitStack() as stack:
        shares_pygame = pygame_is_running()
        stack.enter_context(headless())
        given = make_env(env) if is_instance(env) else stack.enter_context(opened(_with_mode(env)))
        mode = _best_mode(given)
        # In "human" mode an env draws at every step, unasked. It is put in that mode only for a picture.
        stepping_mode = None if mode == "human" else mode
        base = None if isinstance(env, str) else copy_base(given.unwrapped, stepping_mode)
        if base is not None:
            stack.callback(close_copy, base, shares_pygame=shares_pygame)
        else:
            if given is env:
                stack.enter_context(opened(given))  # Refuses an env that is in the middle of training.
            base = stack.enter_context(_borrowed(given.unwrapped))
        stack.enter_context(_in_mode(base, stepping_mode))
        yield Camera(rewrap(given, base), mode, channels=channels)


def _draws_if_told(kind: type) -> bool:
    draws = issubclass(kind, gym.Env) and "rgb_array" in (kind.metadata.get("render_modes") or [])
    return draws and "render_mode" in inspect.signature(kind).parameters


def _best_mode(env: gym.Env) -> str | None:
    modes = env.metadata.get("render_modes") or []
    current = env.unwrapped.render_mode
    if current in ("rgb_array", "ansi"):
        return current
    for mode in ("rgb_array", "ansi", "rgb_array_list", "ansi_list"):
        if mode in modes and (not mode.endswith("_list") or mode in env.unwrapped.metadata["render_modes"]):
            return mode
    if "human" in modes or current == "human":
        return "human"
    return current or (modes[0] if modes else "rgb_array")  # Many a render() comes with no metadata.


def _with_mode(env: EnvLike) -> EnvLike:
    """Some envs prepare to draw only in their constructor, so tell it the mode where we can."""
    if isinstance(env, type) and _draws_if_told(env):
        default = inspect.signature(env).parameters["render_mode"].default
        keywords = {"render_mode": "ansi" if default == "ansi" else "rgb_array"}
        return functools.partial(env, **keywords)
    if not isinstance(env, str):
        return env

    def make() -> gym.Env:
        plain = make_env(env)
        mode = _best_mode(plain)
        if plain.spec is not None and mode != "human" and mode in plain.metadata.get("render_modes", []):
            with suppress(TypeError):  # It takes no render_mode.
                made = make_env(env, render_mode=mode)
                plain.close()
                return made
        return plain

    return make


@contextmanager
def _in_mode(base: gym.Env, mode: str | None) -> Iterator[None]:
    before = base.render_mode
    with suppress(AttributeError):  # A property that cannot be set.
        base.render_mode = mode
    try:
        yield
    finally:
        with suppress(AttributeError):
            base.render_mode = before


@contextmanager
def _borrowed(base: gym.Env) -> Iterator[gym.Env]:
    """Take back any canvas that the env makes, or it would go on drawing there in place of a window."""
    before = dict(vars(base))
    try:
        yield base
    finally:
        for name in [name for name, value in vars(base).items() if is_pygame(value)]:
            if name not in before:
                delattr(base, name)
            elif before[name] is None:
                setattr(base, name, None)


def close_copy(base: gym.Env, *, shares_pygame: bool) -> None:
    # An env that has drawn shuts pygame down as it closes, and the user's windows with it.
    if not (shares_pygame and any(map(is_pygame, vars(base).values()))):
        base.close()


@contextmanager
def _without_sleep() -> Iterator[None]:
    """A render() that prints often pauses too, so that people can read. Other threads still sleep."""
    sleep, recorder = time.sleep, threading.get_ident()
    time.sleep = lambda seconds: None if threading.get_ident() == recorder else sleep(seconds)
    try:
        yield
    finally:
        time.sleep = sleep
