"""A2C: synchronous advantage actor-critic (Mnih et al., 2016), one policy step for each rollout."""

from torch import Tensor, nn

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.actor_critic import ActorCritic
from engine.nn import losses
from engine.nn.convnet import ConvNet
from engine.nn.mlp import Mlp
from engine.nn.optimiser import Adam, annealed
from engine.policy.frozen import Policy

BARRIER = 0.03  # the log barrier's weight on images, where a few updates can saturate the softmax
# Added while a learned reward is in doubt. A policy that settled on its first guess would stop
# showing the trainer the actions that could correct it.
DOUBT_BARRIER = 2.0
VALUE_WEIGHT = 0.5  # of the critic's loss, in the layers that it shares with the actor


class A2C(ActorCritic):
    """On images the critic is one linear layer on the actor's features, which both of them train.

    That halves the passes through an encoder.
    """

    _shared: ConvNet | None  # the actor's network, if the critic reads its features

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        self.optimiser = Adam(self.actor.parameters(), self.settings.learning_rate, 1e-5)

    def build_critic(self, network: nn.Module | None = None) -> None:
        self._shared = None
        if isinstance(self.actor.network, ConvNet):
            self._shared = self.actor.network
            network = Mlp([self._shared.shapes[-1][0], 1], self.settings.activation, 0.1)
        super().build_critic(network)

    def critic_inputs(self, observations: Array) -> Tensor:
        return self._pass(observations)[1] if self._shared else self.inputs(observations)

    def _pass(self, observations: Array) -> tuple[Tensor, ...]:
        """The actor's outputs, and the critic's inputs."""
        inputs = self.inputs(observations)
        if self._shared:
            return self._shared.with_features(inputs)
        return self.actor.network(inputs), inputs

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        outputs, features = self._pass(rollout.steps.observations)
        policy = self.actor.distribution(outputs)
        batch = self.batch_from(rollout, reward, policy, features.detach())
        entropy = policy.entropy().mean()
        loss = losses.policy_gradient_loss(policy.log_prob(batch.samples), batch.advantages)
        if self.setup.spaces.frame and self.setup.spaces.discrete:
            doubt = (1 - reward.confidence) * (1 - progress)
            loss = loss + (BARRIER + DOUBT_BARRIER * doubt) * policy.log_barrier()
        if self._shared:
            errors = (self.critic(features) - batch.returns) / self.critic.std
            loss = loss + VALUE_WEIGHT * errors.square().mean()
        self.optimiser.lr = annealed(self.settings.learning_rate, progress)
        self.optimiser.minimise(loss - self.settings.entropy * entropy)
        self.updates += 1
        return {"entropy": entropy.item()} | self.fit_critic(batch)

    def modules(self) -> dict[str, nn.Module | Adam]:
        return super().modules() | {"optimiser": self.optimiser}

    def state(self) -> State:
        return super().state() | ({"shared": True} if self._shared else {})

    def restore(self, state: State) -> None:
        if self._shared and "shared" not in state:  # A run that began with two encoders keeps them.
            self._shared = None
            super().build_critic()
        super().restore(state)


class Untrained(ActorCritic):
    """An actor-critic that never updates, for a phase that only gathers labels."""

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        return {}
