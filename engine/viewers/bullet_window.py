"""PyBullet's own GUI."""

import contextlib
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pybullet as bullet

from engine.envs.bullet import client_of
from engine.envs.make import Recipe
from engine.scenes.bullet_models import World
from engine.scenes.geometry import Scene
from engine.viewers.display import require_opengl
from engine.viewers.window import ARROWS, CHARACTERS, OnKey

_KEYS = {
    **{ord(character): name for character, name in CHARACTERS.items()},
    **{getattr(bullet, f"B3G_{name.upper()}_ARROW"): name for name in ARROWS},
}
_SWITCHED_OFF = (
    bullet.COV_ENABLE_GUI,
    bullet.COV_ENABLE_KEYBOARD_SHORTCUTS,
    bullet.COV_ENABLE_MOUSE_PICKING,
    bullet.COV_ENABLE_SHADOWS,
)


class BulletWindow:
    def __init__(self, env: gym.Env, recipe: Recipe, on_key: OnKey) -> None:
        require_opengl()
        self._env = replace(recipe, options=recipe.options | {"render_mode": "human"}).make()
        self._client, self._on_key = client_of(self._env), on_key
        self._world = World(self._client)
        # The GUI is slow to answer, so questions go to the same world without one.
        self._twin = World(client_of(env))
        for feature in _SWITCHED_OFF:
            bullet.configureDebugVisualizer(feature, 0, physicsClientId=self._client)
        rig = self._twin.survey()
        self._roams, self._pose_size = rig.roams, len(rig.rest)
        self._moving = [solid.frame for solid in rig.solids if solid.limb is not None]
        places = self._places()
        view = (
            0,
            -max(10, np.degrees(rig.elevation)),
            1 + 1.3 * np.ptp(places, axis=0).max(),
        )
        self._height = places[:, 2].mean()
        self._aim(*view)

    def show(self, scene: Scene) -> None:
        if len(scene.pose) != self._pose_size:
            return
        with contextlib.suppress(bullet.error):  # The window has just been closed.
            self._world.strike(scene.pose)
            self._twin.strike(scene.pose)
            if self._roams:  # The angle and the distance are the mouse's to change.
                self._aim(*bullet.getDebugVisualizerCamera(self._client)[8:11])

    def attend(self) -> bool:
        try:
            events = bullet.getKeyboardEvents(self._client)
        except bullet.error:
            return False
        for code, state in events.items():
            if code in _KEYS and state & bullet.KEY_WAS_TRIGGERED:
                self._on_key(_KEYS[code])
        return True

    def _places(self) -> np.ndarray:
        return self._twin.frames()[0][self._moving]

    def _aim(self, yaw: float, pitch: float, distance: float) -> None:
        target = (*self._places()[:, :2].mean(axis=0), self._height)
        bullet.resetDebugVisualizerCamera(distance, yaw, pitch, target, self._client)
