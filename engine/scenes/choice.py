"""Which camera suits which environment."""

import gymnasium as gym

from engine.scenes.camera import Camera
from engine.scenes.classic import CartPoleCamera, MountainCarCamera
from engine.scenes.lander import LanderCamera

# These read the observation, so they suit only the class itself, not one derived from it.
_BY_CLASS: dict[str, type[Camera]] = {
    "CartPoleEnv": CartPoleCamera,
    "MountainCarEnv": MountainCarCamera,
    "Continuous_MountainCarEnv": MountainCarCamera,
    "LunarLander": LanderCamera,
}


def camera_kind(env: gym.Env) -> type[Camera]:
    core = env.unwrapped
    if env.observation_space == core.observation_space and type(core).__name__ in _BY_CLASS:
        return _BY_CLASS[type(core).__name__]
    return Camera
