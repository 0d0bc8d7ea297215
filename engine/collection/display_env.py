"""The copy of the environment that a trainer watches live, apart from the ones that train."""

from engine.collection.vector_env import Lanes
from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.envs.make import Recipe
from engine.envs.remote import kept_apart
from engine.policy.frozen import Policy


class Stage:
    """Plays exactly as training does, exploration included: keys are weighed against that play."""

    def __init__(self, settings: Settings) -> None:
        # One past the training lanes, so that its episodes are its own.
        self._lanes = Lanes(kept_apart(Recipe.of(settings)), settings.seed, [settings.envs])
        self.lane = self._lanes.lanes[0]

    def play(self, policy: Policy, steps: int) -> Rollout:
        """The next `steps` steps, or fewer if the episode ends. The call after starts another."""
        return self._lanes.collect(policy, steps, to_first_end=True)

    def state(self) -> State:
        return self.lane.state()

    def restore(self, state: State) -> None:
        self.lane.restore(state)

    def close(self) -> None:
        self._lanes.close()
