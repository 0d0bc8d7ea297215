"""Cameras: what to record of a simulator's state, and the plain geometry to draw from it."""

import gymnasium as gym


class Camera:
    def pose(self) -> tuple[float, ...]:
        """What a drawing needs of the present state, beyond the observation and the action."""
        return ()


def camera_for(env: gym.Env) -> Camera:
    return Camera()
