"""A2C: synchronous advantage actor-critic (Mnih et al., 2016), one policy step for each rollout."""

from dataclasses import replace

from torch import nn

from engine.data.rollout import Rollout
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.actor_critic import ActorCritic
from engine.nn import losses
from engine.nn.optimiser import Adam, annealed
from engine.policy.frozen import Policy

BARRIER = 0.03  # the log barrier's weight on images, where a few updates can saturate the softmax


class A2C(ActorCritic):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        self.optimiser = Adam(self.actor.parameters(), self.settings.learning_rate, 1e-5)

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        batch = self.batch(rollout, reward)
        policy = self.actor(batch.inputs)
        entropy = policy.entropy().mean()
        loss = losses.policy_gradient_loss(policy.log_prob(batch.samples), batch.advantages)
        if self.setup.spaces.frame and self.setup.spaces.discrete:
            loss = loss + BARRIER * policy.log_barrier()
        self.optimiser.lr = annealed(self.settings.learning_rate, progress)
        self.optimiser.minimise(loss - self.settings.entropy * entropy)
        self.updates += 1
        return {"entropy": entropy.item()} | self.fit_critic(batch)

    def modules(self) -> dict[str, nn.Module | Adam]:
        return super().modules() | {"optimiser": self.optimiser}


class Untrained(ActorCritic):
    """An actor-critic that never updates, for a phase that only gathers labels."""

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        return {}

    def policy(self) -> Policy:
        """On images it holds one random action through each clip.

        A game's controls act over seconds. Drawn anew at each step they cancel out, and leave a
        trainer no difference to judge.
        """
        policy = super().policy()
        return replace(policy, persistence=1.0) if policy.spaces.frame else policy
