"""The environment that a trainer watches live, separate from the training environments."""

from typing import Any

import numpy as np

from engine.collection.vector_env import VectorEnv
from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.envs.make import EnvFactory
from engine.envs.remote import kept_apart
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera


class DisplayEnv:
    """Plays as training does, exploration included, since keys are judged against that play."""

    def __init__(self, settings: Settings, camera: Camera | None = None) -> None:
        """Given a `camera`, it plays that camera's instance and opens none."""
        factory = kept_apart(EnvFactory.of(settings))
        # Numbered after the training environments, so that its episodes have different seeds.
        self._envs = VectorEnv(factory, settings.seed, [settings.envs], camera=camera)
        self.slot = self._envs.slots[0]

    def play(self, policy: Policy, steps: int) -> Rollout:
        """Play `steps` steps, or fewer if the episode ends. The next call then starts a new one."""
        return self._envs.collect(policy, steps, to_first_end=True)

    def act(self, policy: Policy, action: Any) -> Rollout:
        """Take one step with that action, whatever `policy` would do."""
        return self._envs.collect(policy, 1, instead=np.asarray(action)[None])

    def state(self) -> State:
        return self.slot.state()

    def restore(self, state: State) -> None:
        self.slot.restore(state)

    def close(self) -> None:
        self._envs.close()
