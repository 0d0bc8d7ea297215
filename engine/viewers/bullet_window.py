"""PyBullet's own GUI."""

import contextlib
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pybullet as bullet

from engine.data.transitions import Array
from engine.envs.bullet import client_of
from engine.envs.make import EnvFactory
from engine.scenes.cameras.bullet_models import World
from engine.scenes.geometry import Scene
from engine.viewers.display import require_opengl
from engine.viewers.window import ARROWS, CHARACTERS, SIZE, OnKey

_KEYS = {
    **{ord(character): name for character, name in CHARACTERS.items()},
    **{getattr(bullet, f"B3G_{name.upper()}_ARROW"): name for name in ARROWS},
}
_SWITCHED_OFF = (
    bullet.COV_ENABLE_RENDERING,  # off while loading, or each step would wait for a frame
    bullet.COV_ENABLE_GUI,
    bullet.COV_ENABLE_KEYBOARD_SHORTCUTS,
    bullet.COV_ENABLE_MOUSE_PICKING,
    bullet.COV_ENABLE_SHADOWS,
)


class BulletWindow:
    def __init__(self, env: gym.Env, factory: EnvFactory, on_key: OnKey) -> None:
        require_opengl()
        # The GUI must take connection 0: `getDebugVisualizerCamera` answers about no other.
        bullet.disconnect(client_of(env))
        self._client = client = bullet.connect(
            bullet.GUI, options=f"--width={SIZE[0]} --height={SIZE[1]}"
        )
        for feature in _SWITCHED_OFF:
            bullet.configureDebugVisualizer(feature, 0, physicsClientId=client)
        # Tasks connect for themselves, and have no common way to be asked for the GUI.
        with patch.object(bullet, "connect", return_value=client):
            shown = factory.make()
        self._on_key, self._held = on_key, set[int]()
        # The GUI is slow to answer, so queries go to a headless copy of its world.
        twin = factory.make()
        self._world, self._twin = World(client), World(client_of(twin))
        # Keep references: garbage collection would disconnect them.
        self._envs = (env, shown, twin)
        self._rig = rig = self._twin.survey()
        self._height = self._centre()[2]
        self._aim(0, -max(10, np.degrees(rig.elevation)), 1.4 * rig.span(self._twin.frames()[0]))
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_RENDERING, 1, physicsClientId=client)

    def show(self, scene: Scene) -> None:
        if len(scene.pose) != len(self._rig.rest):
            return
        with contextlib.suppress(bullet.error):  # The window has just been closed.
            self._world.strike(scene.pose)
            self._twin.strike(scene.pose)
            # Follow the model, but leave the angle and the distance to the mouse.
            if self._rig.roams:
                self._aim(*bullet.getDebugVisualizerCamera(self._client)[8:11])

    def handle_events(self) -> bool:
        try:
            events = bullet.getKeyboardEvents(self._client)
        except bullet.error:
            return False
        # A press that is over within one of the GUI's frames is reported only as a release.
        for code in events:
            if code in _KEYS and code not in self._held:
                self._on_key(_KEYS[code])
        self._held = {code for code, state in events.items() if state & bullet.KEY_IS_DOWN}
        return True

    def _centre(self) -> Array:
        return self._twin.frames()[0][self._rig.moving].mean(axis=0)

    def _aim(self, yaw: float, pitch: float, distance: float) -> None:
        target = (*self._centre()[:2], self._height)
        bullet.resetDebugVisualizerCamera(distance, yaw, pitch, target, self._client)
