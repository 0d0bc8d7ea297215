"""A rollout: the steps of several environments, and the segments that clips are cut from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.data.footage import UNKNOWN, Origin, origins_state, restored_origins
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions

SHORTEST_SEGMENT = 10  # Fewer steps are over before a person can judge them.


@dataclass(frozen=True)
class Rollout:
    """Equally many steps from each of `num_envs` environments, stored environment-major."""

    num_envs: int
    steps: Transitions
    samples: Array  # what the policy drew, before it was clipped and scaled into an action
    log_probs: Array  # of the samples, under the policy that played
    poses: Array  # [steps, size], what a camera needs to draw the state after each step
    origins: Sequence[Origin] = ()  # one for each step, or none if they are unknown

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def length(self) -> int:
        return len(self) // self.num_envs

    def without_true_reward(self) -> Self:
        return replace(self, steps=self.steps.without_true_reward())

    @classmethod
    def concat_envs(cls, parts: Sequence[Self]) -> Self:
        """Join equally long rollouts into one that holds all of their environments."""
        return cls(
            sum(part.num_envs for part in parts),
            Transitions.join([part.steps for part in parts]),
            np.concatenate([part.samples for part in parts]),
            np.concatenate([part.log_probs for part in parts]),
            np.concatenate([_poses(part, parts[-1].poses.shape[1]) for part in parts]),
            [origin for part in parts for origin in part.origins or _unknown(part)],
        )

    def followed_by(self, later: Self, keep: int) -> Self:
        """Append `later` to each environment's steps, and keep the newest `keep` steps in total."""
        both = self.concat_envs([self, later])
        first, second = np.split(np.arange(len(both)), [len(self)])
        grid = np.hstack([first.reshape(self.num_envs, -1), second.reshape(self.num_envs, -1)])
        rows = grid[:, -max(1, keep // self.num_envs) :].ravel()
        return type(self)(
            self.num_envs,
            both.steps[rows],
            both.samples[rows],
            both.log_probs[rows],
            both.poses[rows],
            [both.origins[row] for row in rows.tolist()],
        )

    def cut_off(self) -> Self:
        """Mark each environment's last step as a time-out, so that unrelated play can follow."""
        last = np.arange(1, len(self) + 1) % self.length == 0
        truncations = (self.steps.truncations | last) & ~self.steps.terminations
        return replace(self, steps=replace(self.steps, truncations=truncations))

    def without_ends(self) -> Self:
        """Hide episode ends: a last step leads to the next episode's first observation.

        An end on an environment's final row has no next episode to lead to. It becomes a time-out,
        so its value is still bootstrapped.
        """
        steps, last = self.steps, np.arange(1, len(self) + 1) % self.length == 0
        seams, following = np.flatnonzero(steps.ends & ~last), steps.next_observations.copy()
        following[seams] = steps.observations[seams + 1]
        ends = {"terminations": np.zeros_like(last), "truncations": steps.ends & last}
        return replace(self, steps=replace(steps, next_observations=following, **ends))

    def segments(self, length: int) -> list[slice]:
        """Slices of up to `length` rows that neither overlap nor cross an episode's end.

        They are cut backwards from each end, so that a termination comes with the steps that led to
        it. Very short ones are dropped, unless they end in a termination or there are no others.
        """
        env_ends = np.arange(1, self.num_envs + 1) * self.length
        stops = np.union1d(np.flatnonzero(self.steps.ends) + 1, env_ends).tolist()
        found = []
        for first, last in zip([0, *stops], stops, strict=False):
            found += [
                slice(max(first, stop - length), stop) for stop in range(last, first, -length)
            ]
        long = [rows.stop - rows.start >= SHORTEST_SEGMENT for rows in found]
        if not any(long):  # Then short ones are all that there is to judge.
            return found
        ended = self.steps.terminations
        return [
            rows for rows, keep in zip(found, long, strict=True) if keep or ended[rows.stop - 1]
        ]

    def state(self) -> State:
        state = {**vars(self), "steps": self.steps.columns()}
        state["origins"] = origins_state(self.origins or _unknown(self))
        return {"lanes": state.pop("num_envs"), **state}

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields = {**state, "steps": Transitions(**state["steps"])}
        if "origins" in state:
            fields["origins"] = restored_origins(state["origins"])
        return cls(fields.pop("lanes"), **fields)


def _poses(rollout: Rollout, size: int) -> Array:
    """Its poses, or NaN if an earlier release recorded them for another kind of camera."""
    same = rollout.poses.shape[1] == size
    return rollout.poses if same else np.full((len(rollout), size), np.nan, np.float32)


def _unknown(rollout: Rollout) -> list[Origin]:
    return [UNKNOWN] * len(rollout)
