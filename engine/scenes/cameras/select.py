"""Which camera suits which environment. A simulator is imported only if the task has it."""

from collections.abc import Sequence

import gymnasium as gym

from engine.envs.bullet import is_bullet
from engine.envs.images import FrameSpace
from engine.scenes.camera import Camera, FrameCamera
from engine.scenes.cameras.classic import CartPoleCamera, MountainCarCamera
from engine.scenes.cameras.lander import LanderCamera
from engine.scenes.cameras.rendered import ObservedCamera, RenderedCamera, can_render
from engine.scenes.cameras.simulators import SimulatorCamera
from engine.scenes.cameras.solids import ModelCamera
from engine.scenes.stages.stage import stage_of

_DRAWINGS: dict[str, type[Camera]] = {
    "CartPoleEnv": CartPoleCamera,
    "MountainCarEnv": MountainCarCamera,
    "Continuous_MountainCarEnv": MountainCarCamera,
    "LunarLander": LanderCamera,
}
_RUNNERS = ("HopperBulletEnv", "HalfCheetahBulletEnv", "Walker2DBulletEnv")


def is_mujoco(env: gym.Env) -> bool:
    parts = (getattr(env.unwrapped, name, None) for name in ("model", "data"))
    return [type(part).__name__ for part in parts] == ["MjModel", "MjData"]


def camera_for(env: gym.Env, names: Sequence[str] = (), alone: bool = False) -> Camera:
    """The best camera for an environment from an `EnvFactory`. `names` are its observations'.

    If `alone`, it must draw with no spare instance.
    """
    if isinstance(env.observation_space, FrameSpace):
        return FrameCamera(env, names)
    if env.has_wrapper_attr("camera_image"):
        return ObservedCamera(env, names)
    name = _library_class(env)
    if name in _DRAWINGS:
        return _DRAWINGS[name](env, names)
    posed = _posed_kind(env, name)
    if name and posed and not alone:  # These tasks never change their models: a pose is enough.
        return posed(env, names)
    if stage := stage_of(env):
        return SimulatorCamera(env, names, stage, posed)
    return RenderedCamera(env, names) if can_render(env) else Camera(env, names)


def _posed_kind(env: gym.Env, name: str | None) -> type[ModelCamera] | None:
    if is_mujoco(env):
        from engine.scenes.cameras.mujoco_models import DoublePendulumCamera, MujocoCamera

        return DoublePendulumCamera if name == "InvertedDoublePendulumEnv" else MujocoCamera
    if is_bullet(env):
        from engine.scenes.cameras.bullet_models import BulletCamera, RunnerCamera

        return RunnerCamera if name in _RUNNERS else BulletCamera
    return None


def _library_class(env: gym.Env) -> str | None:
    """The class name of an unmodified library task, or None.

    A task's own camera reads its observations, so it suits no subclass and no changed spaces.
    """
    core = env.unwrapped
    library = type(core).__module__.startswith(("gymnasium.envs.", "pybullet_envs_gymnasium."))
    spaces = (env.observation_space, env.action_space)
    unchanged = spaces == (core.observation_space, core.action_space)
    return type(core).__name__ if library and unchanged else None
