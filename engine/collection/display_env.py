"""The copy of the environment that a trainer watches live, apart from the ones that train."""

from engine.collection.vector_env import VectorEnv
from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.envs.make import EnvFactory
from engine.envs.remote import kept_apart
from engine.policy.frozen import Policy


class DisplayEnv:
    """Plays exactly as training does, exploration included: keys are weighed against that play."""

    def __init__(self, settings: Settings) -> None:
        # One past the training environments, so that its episodes are its own.
        self._envs = VectorEnv(kept_apart(EnvFactory.of(settings)), settings.seed, [settings.envs])
        self.slot = self._envs.slots[0]

    def play(self, policy: Policy, steps: int) -> Rollout:
        """The next `steps` steps, or fewer if the episode ends. The call after starts another."""
        return self._envs.collect(policy, steps, to_first_end=True)

    def state(self) -> State:
        return self.slot.state()

    def restore(self, state: State) -> None:
        self.slot.restore(state)

    def close(self) -> None:
        self._envs.close()
