"""The default method's learner for continuous actions: DDPG, made to learn from few steps.

It has TD3's two critics, smoothed targets and delayed actor, DrQ-v2's n-step returns and falling
exploration, and RLPD's normalised critics and demonstrations in every batch. As in TD3+BC, the
actor is pulled towards the policy that it started from.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.corrections import Corrections
from engine.learners.n_step_replay import Ahead, NStepReplayBuffer
from engine.learners.off_policy import Batch, OffPolicy
from engine.learners.td3 import ACTOR_DELAY, TARGET_NOISE, TARGET_NOISE_LIMIT
from engine.learners.warm_start import Distillation, warm_start
from engine.nn import losses
from engine.nn.critic import NormalisedCritic
from engine.nn.layers import load_policy
from engine.nn.mlp import Mlp
from engine.nn.networks import freeze, polyak_update
from engine.nn.optimiser import Adam, annealed, gradients_of
from engine.policy.frozen import Policy

DEMONSTRATED_SHARE, RECENT_SHARE = 0.125, 0.25  # of a batch; the rest is from the whole replay
CRITICS = 2
RECENT_STEPS = 20_000
REWARD_SCALE = 5.0  # the value of a reward of 1 at every step, whatever the discount
ANCHOR_WEIGHT = 4.0  # of the squared distance from the first policy's actions, at a `leash` of 1
# Its multiple at these levels of confidence. The critics' advice is scaled to a fixed size even if
# it is noise, so with no confidence at all only a stiff anchor keeps the policy as it was.
CONFIDENCES, STIFFNESSES = (0.0, 0.15, 1.0), (10.0, 0.85, 0.0)
ANCHORED_SHARE = 0.15  # of the run, over which that fades however sure the labels are
CORRECTION_WEIGHT = 4.0  # like the anchor's, of the distance from a trainer's corrections
SATURATION_WEIGHT = 0.01  # of the actor's squared outputs, which keeps their tanh off its bounds
PERSISTENCE = 0.5  # the correlation of exploration from one step to the next
# Exploration's first and last size in units of `initial_std`, with a policy to refine and without.
REFINING, SEARCHING = (1.0, 0.4), (3.0, 0.75)
EXPLORING_SHARE = 0.8  # of the run, over which it falls
LEAST_ACTION_SIZE = 0.1


class DDPG(OffPolicy):
    replay: NStepReplayBuffer

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        spaces, settings = self.spaces, self.settings
        capacity = max(settings.replay_size, settings.envs * settings.rollout_steps)
        self.replay = NStepReplayBuffer(capacity, setup.demos)
        sizes = [spaces.input_size, *settings.hidden, spaces.action_size]
        self.actor = Mlp(sizes, settings.activation, output_gain=0.01)
        sizes = [spaces.input_size + spaces.action_size, *settings.hidden]
        self.critics: Any = nn.ModuleList(
            NormalisedCritic(sizes, settings.activation) for _ in range(CRITICS)
        )
        if start is not None:
            load_policy(self.actor, self.normaliser, start)
        self.anchor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.actor_optimiser = Adam(self.actor.parameters(), settings.learning_rate / 2)
        self.critic_optimiser = Adam(self.critics.parameters(), settings.learning_rate)
        self.anchored = start is not None and setup.refining
        self.values_due = self.anchored
        self.action_unit = _typical_action(setup)
        self.can_end = setup.demos is not None and bool(setup.demos.terminations.any())
        self.gradient_size = 0.0  # a running mean, of the critic's gradient in the actions
        self._anchor_weight = 0.0
        self.corrections = Corrections(setup, squash=True)

    def take_over(self, start: Policy, play: Transitions | None) -> Metrics:
        plan = Distillation(updates=600, learning_rate=2e-3)
        metrics = warm_start(self.actor, start, self.setup, play, squash=True, distillation=plan)
        polyak_update(self.anchor, self.actor, rate=1.0)
        return metrics

    def fit_values(self, reward: Reward) -> None:
        """With the actor held still, so that its first advice is about the policy that it has."""
        for batch in self.batches(self.settings.warm_up_updates, reward):
            self.updates += 1
            self.fit_critics(batch)

    def correct(self, steps: Transitions, usual: Array) -> None:
        self.corrections.replace(steps, usual, self.actor, self.anchor)

    def remember(self, rollout: Rollout) -> None:
        self.replay.add_play(rollout)
        self.can_end |= bool(rollout.steps.terminations.any())

    @property
    def started(self) -> bool:
        return self.replay.added - self.replay.kept >= self.settings.learning_starts

    def train(self, count: int, reward: Reward) -> Metrics:
        settings = self.settings
        self.critic_optimiser.lr = annealed(settings.learning_rate, 0.95 * self.progress)
        self.actor_optimiser.lr = self.critic_optimiser.lr / 2
        if self.anchored:
            stiffness = float(np.interp(reward.confidence, CONFIDENCES, STIFFNESSES))
            share = max(stiffness, 1 - self.progress / ANCHORED_SHARE, settings.lasting_leash)
            self._anchor_weight = ANCHOR_WEIGHT * settings.leash * share / self.action_unit**2
        return super().train(count, reward)

    def draw(self, batches: int) -> Array:
        replay, size = self.replay, self.settings.batch_size
        played = min(RECENT_STEPS, len(replay) - replay.kept)
        shown, recent = int(size * DEMONSTRATED_SHARE) * bool(replay.kept), int(size * RECENT_SHARE)
        draws = torch.rand(batches, size, dtype=torch.float64).numpy()
        of_demos, of_recent, of_all = np.split(draws, [shown, shown + recent], axis=1)
        newest = replay.places(-1 - (of_recent * played).astype(int))
        return np.hstack([of_demos * replay.kept, newest, of_all * len(replay)]).astype(int).ravel()

    def ahead(self, places: Array, steps: Transitions, reward: Reward) -> Ahead:
        discount = self.settings.discount
        ahead = self.replay.ahead(places, self.settings.n_step, discount, reward.score)
        return ahead._replace(rewards=ahead.rewards * (REWARD_SCALE * (1 - discount)))

    def update(self, batch: Batch) -> dict[str, Tensor]:
        figures = self.fit_critics(batch)
        if self.updates % ACTOR_DELAY == 0:
            self.improve_actor(batch.inputs)
        return figures

    def fit_critics(self, batch: Batch) -> dict[str, Tensor]:
        noise = torch.randn_like(batch.samples).mul_(TARGET_NOISE * self.action_unit)
        planned = self.actor.activations(batch.next_inputs)[-1].tanh_()
        following = losses.smoothed_target_actions(planned, noise, TARGET_NOISE_LIMIT)
        ahead = torch.cat([batch.next_inputs, following], dim=1)
        next_values = torch.stack([critic(ahead)[:, 0] for critic in self.target_critics])
        # The lower critic guards against overlooking a fall. Where there is none, it only slows.
        if not self.can_end:
            next_values = next_values.mean(dim=0, keepdim=True)
        targets = losses.clipped_q_targets(batch.rewards, batch.discounts, next_values)[:, None]
        now = torch.cat([batch.inputs, batch.samples], dim=1)
        fits = [critic.regression(now, targets) for critic in self.critics]
        self.critic_optimiser.step([gradient for gradient, _ in fits])
        errors = fits[0][1]
        if self.updates % ACTOR_DELAY == 0:
            polyak_update(self.target_critics, self.critics, self.settings.target_rate)
        return {"value_loss": errors.square(), "q_value": targets}

    def improve_actor(self, inputs: Tensor) -> None:
        """Descend -Q / g + w |a - anchor's a|² / 2 + s |outputs|² / 2, where a = tanh(outputs).

        g is the usual size of Q's gradient in a, so the reward's scale does not weigh against w.
        """
        acted = self.actor.activations(inputs)
        samples = acted[-1].tanh()
        critic = self.critics[self.updates // ACTOR_DELAY % CRITICS]
        judged = critic.activations(torch.cat([inputs, samples], dim=1))
        downhill = torch.full_like(judged[-1], -1)
        gradient = critic.input_gradient(judged, downhill, first=inputs.shape[1])
        size = gradient.square().mean().sqrt().item()
        self.gradient_size += (size - self.gradient_size) * (0.01 if self.gradient_size else 1)
        gradient /= self.gradient_size * self.action_unit + 1e-8
        if self._anchor_weight:
            gradient.add_(samples - self.anchor(inputs).tanh_(), alpha=self._anchor_weight)
        gradient.mul_(1 - samples.square()).add_(acted[-1], alpha=SATURATION_WEIGHT)
        total = self.actor.gradient(acted, gradient.div_(len(inputs)))
        if self.corrections:
            weight = CORRECTION_WEIGHT * self.spaces.action_size / (2 * self.action_unit**2)
            loss = weight * self.corrections.loss(self.actor)
            total = total.clone().add_(gradients_of(loss, [self.actor.flat])[0])
        self.actor_optimiser.step([total])

    def policy(self) -> Policy:
        sizes = REFINING if self.anchored else SEARCHING
        std = np.interp(self.progress, [0, EXPLORING_SHARE], sizes)
        std *= self.settings.initial_std * self.action_unit
        log_std = np.full(self.spaces.action_size, np.log(std), np.float32)
        noise = {"log_std": log_std, "persistence": PERSISTENCE}
        return freeze(self.actor, self.spaces, self.normaliser, squash=True, **noise)

    def modules(self) -> dict[str, nn.Module | Adam]:
        return {
            "actor": self.actor,
            "critics": self.critics,
            "anchor": self.anchor,
            "target_critics": self.target_critics,
            "actor_optimiser": self.actor_optimiser,
            "critic_optimiser": self.critic_optimiser,
        }

    def state(self) -> State:
        own = {"gradient_size": self.gradient_size, "can_end": self.can_end}
        return super().state() | own | {"corrections": self.corrections.taught}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.gradient_size, self.can_end = state["gradient_size"], state["can_end"]
        self.corrections.taught = state.get("corrections", 0)


def _typical_action(setup: Setup) -> float:
    """The unit of noise and of the anchor, in half-ranges: twice the demonstrated actions' size.

    Noise that suits a runner's full torques would fell a pendulum that is balanced by touches.
    """
    if setup.demos is None:
        return 1.0
    size = np.sqrt(np.square(setup.spaces.samples(setup.demos.actions)).mean())
    return float(np.clip(2 * size, LEAST_ACTION_SIZE, 1))
