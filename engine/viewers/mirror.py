"""A viewer's process: it opens the window that suits the task, and shows what it is sent."""

import os
import sys
import threading
import time
from multiprocessing.connection import Connection

import gymnasium as gym

from engine.envs.bullet import is_bullet
from engine.envs.make import EnvFactory
from engine.errors import InputError, describe_exception
from engine.scenes.cameras.select import is_mujoco
from engine.scenes.geometry import Scene
from engine.viewers.choice import has_own_viewer
from engine.viewers.handle import OPENED, Press
from engine.viewers.window import OnKey, Window

_TICK = 1 / 120  # seconds between polls of the keyboard


class _Inbox(threading.Thread):
    """Keeps only the newest scene, and ends the process with the console even if GL has hung."""

    newest: Scene | None = None

    def __init__(self, pipe: Connection) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe

    def run(self) -> None:
        try:
            while True:
                self.newest = self._pipe.recv()
        finally:
            os._exit(0)


def _open(factory: EnvFactory, on_key: OnKey) -> Window:
    if not factory.one_instance and (window := _simulators_own(factory, on_key)):
        return window
    from engine.viewers.pygame_window import PygameWindow

    return PygameWindow(on_key)


def _simulators_own(factory: EnvFactory, on_key: OnKey) -> Window | None:
    env: gym.Env = factory.make()
    native = has_own_viewer(env)
    # On macOS MuJoCo's viewer runs only under its own interpreter, mjpython.
    if native and is_mujoco(env) and sys.platform != "darwin":
        from engine.viewers.mujoco_window import MujocoWindow

        return MujocoWindow(env, on_key)
    if native and is_bullet(env):
        from engine.viewers.bullet_window import BulletWindow

        return BulletWindow(env, factory, on_key)
    return None


def _mirror(pipe: Connection) -> None:
    os.nice(5)  # Software GL takes a whole core, and the console and the learner come first.
    factory, inbox = EnvFactory.of(pipe.recv()), _Inbox(pipe)
    inbox.start()
    window = _open(factory, lambda key: pipe.send(Press(key, time.monotonic())))
    pipe.send(OPENED)
    shown = None
    while window.handle_events():
        scene = inbox.newest
        if scene is not None and scene is not shown:
            window.show(shown := scene)
        time.sleep(_TICK)


if __name__ == "__main__":
    console = Connection(int(sys.argv[1]))
    try:
        _mirror(console)
    except InputError as error:
        console.send(str(error))
    except Exception as error:
        console.send(f"The viewer raised {describe_exception(error)}.")
    os._exit(0)  # The simulators' own clean-up can crash, and there is nothing to save.
