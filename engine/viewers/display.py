"""Checks that a window can open. If it cannot, the libraries hang, exit or show nothing."""

import os
import sys
import warnings

from engine.errors import InputError

_ADVICE = "Connect with `ssh -X`, or run gairl in a desktop or VNC session."
_SILENT = f"The display does not answer. {_ADVICE}"


def require_display() -> None:
    names = ("DISPLAY", "WAYLAND_DISPLAY")
    if sys.platform == "linux" and not any(os.environ.get(name) for name in names):
        raise InputError(f"There is no display to open a viewer on. {_ADVICE}")


def require_pygame() -> None:
    import pygame

    if os.environ.get("SDL_VIDEODRIVER") in ("offscreen", "dummy"):  # as set for `render()`
        del os.environ["SDL_VIDEODRIVER"]
    pygame.display.init()
    if pygame.display.get_driver() in ("offscreen", "dummy"):
        raise InputError(_SILENT)


def require_opengl() -> None:
    import glfw

    with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
        if not glfw.init():
            raise InputError(_SILENT)
        glfw.window_hint(glfw.VISIBLE, glfw.FALSE)
        window = glfw.create_window(1, 1, "", None, None)
    glfw.terminate()
    if not window:
        raise InputError(
            "The display has no OpenGL, which MuJoCo's and PyBullet's viewers need. "
            "Install Mesa (libgl1 and libgl1-mesa-dri on Debian), or use a VNC session."
        )
