"""Drawing with no screen and no speakers, in pygame and in MuJoCo."""

import os
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

_SETTINGS = {
    # Some envs draw nothing under "dummy", but it is the only such driver that every system has.
    "SDL_VIDEODRIVER": "offscreen" if sys.platform == "linux" else "dummy",
    "SDL_FRAMEBUFFER_ACCELERATION": "0",  # Or an offscreen window would start OpenGL.
    "SDL_AUDIODRIVER": "dummy",
}
OPENGL_FIX = (
    "MuJoCo needs OpenGL. On Debian, Ubuntu or Colab, run `sudo apt-get install libegl1 libgl1 libgl1-mesa-dri`, "
    "and start Python again with MUJOCO_GL=egl."
)
_CANVAS_MAKERS = ("_get_viewer", "__init__")


def pygame_is_running() -> bool:
    pygame = sys.modules.get("pygame")
    return pygame is not None and pygame.display.get_init()


@contextmanager
def headless() -> Iterator[None]:
    """Inside, pygame starts with no display or sound. Afterwards it can open real windows again."""
    was_running = pygame_is_running()
    try:
        with _variables(_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources is deprecated")  # On importing pygame 2.6.
            yield
    finally:
        if pygame_is_running() and not was_running:
            sys.modules["pygame"].display.quit()  # It reads the settings only when it starts.


def offscreen_opengl() -> AbstractContextManager[None]:
    """Inside, MuJoCo draws through EGL if there is no display.

    This goes round `render()` alone: where EGL is missing, the same setting would make `import mujoco` fail.
    """
    is_settled = sys.platform != "linux" or any(map(os.environ.get, ("MUJOCO_GL", "DISPLAY", "WAYLAND_DISPLAY")))
    return _variables({} if is_settled or "mujoco" not in sys.modules else {"MUJOCO_GL": "egl"})


def lacks_opengl(error: Exception) -> bool:
    """Did MuJoCo fail as it set up a canvas?"""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module.startswith(("mujoco.", "gymnasium.envs.mujoco.")) and frame.f_code.co_name in _CANVAS_MAKERS:
            return True
    return False


@contextmanager
def _variables(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
