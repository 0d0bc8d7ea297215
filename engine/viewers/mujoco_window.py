"""MuJoCo's own viewer."""

from typing import Any

import glfw
import gymnasium as gym
import mujoco
import mujoco.viewer
import numpy as np

from engine.data.transitions import Array
from engine.scenes.cameras.mujoco_models import MujocoCamera
from engine.scenes.geometry import Scene
from engine.scenes.stages.mujoco_stage import strike_pose
from engine.viewers.display import require_opengl
from engine.viewers.window import ARROWS, CHARACTERS, OnKey

# GLFW numbers keys by their place on a US keyboard.
_KEYS = {
    **{ord(character.upper()): name for character, name in CHARACTERS.items()},
    **{getattr(glfw, f"KEY_{name.upper()}"): name for name in ARROWS},
    glfw.KEY_KP_ADD: "plus",
    glfw.KEY_KP_SUBTRACT: "minus",
}


class MujocoWindow:
    def __init__(self, env: gym.Env, on_key: OnKey) -> None:
        require_opengl()
        core: Any = env.unwrapped
        self._model, self._data, self._on_key = core.model, core.data, on_key
        self._rig, self._disturbed = MujocoCamera(env).rig, False
        # Over SSH, OpenGL runs in software, where these cost most of a frame's time.
        core.model.light_castshadow[:], core.model.mat_reflectance[:] = 0, 0
        self._viewer = viewer = mujoco.viewer.launch_passive(
            core.model, core.data, key_callback=self._press, show_left_ui=False, show_right_ui=False
        )
        with viewer.lock():
            viewer.cam.lookat = self._centre()
            viewer.cam.distance = 2.2 * self._rig.span(core.data.geom_xpos)
            viewer.cam.azimuth, viewer.cam.elevation = 90, -max(10, np.degrees(self._rig.elevation))
        viewer.sync()
        self._settings = [
            (flags, flags.copy()) for flags in (viewer.opt.flags, viewer.user_scn.flags)
        ]

    def show(self, scene: Scene) -> None:
        if len(scene.pose) != len(self._rig.rest):
            return
        with self._viewer.lock():
            strike_pose(self._model, self._data, np.array(scene.pose))
            if self._rig.roams:
                self._viewer.cam.lookat[:2] = self._centre()[:2]
        self._viewer.sync()

    def handle_events(self) -> bool:
        if self._disturbed:
            # The viewer has its own uses for the feedback keys, such as fog on g. Undo them.
            self._disturbed = False
            self._viewer.sync()
            with self._viewer.lock():
                for flags, original in self._settings:
                    flags[:] = original
                self._viewer.cam.type = mujoco.mjtCamera.mjCAMERA_FREE
            self._viewer.sync()
        return self._viewer.is_running()

    def _centre(self) -> Array:
        return self._data.geom_xpos[self._rig.moving].mean(axis=0)

    def _press(self, code: int) -> None:
        if code in _KEYS:
            self._on_key(_KEYS[code])
            self._disturbed = True
