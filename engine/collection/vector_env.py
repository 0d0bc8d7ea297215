"""A vectorised environment: several environments stepped together in one process.

A slot's randomness depends only on the run's seed and the slot's number. So it plays the same in
any process, and beside any other slots.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.data.footage import Origin
from engine.data.frames import as_observations
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.envs.check import check_observed
from engine.envs.make import EnvFactory
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera
from engine.scenes.cameras.select import camera_for
from engine.seeds import Stream, generator, integer


class EnvSlot:
    """One environment. Its state is restored by replaying the episode's actions from its seed."""

    def __init__(self, factory: EnvFactory, seed: int, number: int, posed: bool) -> None:
        self.env = factory.make()
        self.camera = camera_for(self.env) if posed else Camera(self.env)
        self.seed, self.number = seed, number
        self.played = 0
        self.begin(episode=0)

    def begin(self, episode: int) -> None:
        self.episode = episode
        self.actions: list[Array] = []
        seed = integer(self.seed, Stream.RESET, self.number, episode)
        self.observation = self.env.reset(seed=seed)[0]

    def state(self) -> State:
        return {"episode": self.episode, "actions": np.array(self.actions), "played": self.played}

    def restore(self, state: State) -> None:
        self.begin(state["episode"])
        self.played = state["played"]
        for action in state["actions"]:
            self.actions.append(action)
            self.observation, _, terminated, truncated, _ = self.env.step(action)
            if terminated or truncated:  # The replay diverged, so start a new episode.
                return self.begin(self.episode + 1)


class VectorEnv:
    """Plays the environments with the given `numbers`. If `posed`, it records their poses too."""

    def __init__(
        self, factory: EnvFactory, seed: int, numbers: Sequence[int], posed: bool = True
    ) -> None:
        self.slots = [EnvSlot(factory, seed, number, posed) for number in numbers]

    def collect(self, policy: Policy, length: int, to_first_end: bool = False) -> Rollout:
        """Play `length` steps in every slot, with exploration.

        With `to_first_end`, stop early when the last slot's episode ends.
        """
        slots, discrete = self.slots, policy.spaces.discrete
        noise = np.stack(
            [
                policy.noise(generator(slot.seed, Stream.NOISE, slot.number, slot.played), length)
                for slot in slots
            ],
            axis=1,
        )
        acted, stepped = [], []
        origins: dict[EnvSlot, list[Origin]] = {slot: [] for slot in slots}
        for moment in range(length):
            observations = as_observations([slot.observation for slot in slots])
            outputs = policy.outputs(observations)
            samples = policy.explore(outputs, noise[moment])
            actions = policy.spaces.actions(samples)
            acted.append((observations, outputs, samples, actions))
            for slot, action in zip(slots, actions.tolist() if discrete else actions, strict=True):
                slot.observation, reward, terminated, truncated, _ = slot.env.step(action)
                # Some environments hand out one array, and overwrite it on the next step.
                following = slot.observation.copy()
                stepped.append((following, terminated, truncated, reward, slot.camera.pose()))
                origins[slot].append(Origin(len(slot.actions)))
                slot.actions.append(action)
                if terminated or truncated:
                    slot.begin(slot.episode + 1)
            if to_first_end and (terminated or truncated):
                break
        length = len(acted)
        for slot in slots:
            slot.played += length

        # Rows were gathered time-major. A `Rollout` holds them environment-major.
        by_env = np.arange(length * len(slots)).reshape(length, -1).T.ravel()
        observations, outputs, samples, actions = (
            np.concatenate(column)[by_env] for column in zip(*acted, strict=True)
        )
        kinds: tuple[Any, ...] = (observations.dtype, bool, bool, np.float64, np.float32)
        following, terminations, truncations, rewards, poses = (
            np.array(column, kind)[by_env]
            for column, kind in zip(zip(*stepped, strict=True), kinds, strict=True)
        )
        check_observed(observations, following)
        steps = Transitions(
            observations, actions, following, terminations, truncations & ~terminations, rewards
        )
        log_probs = policy.log_probs(outputs, samples)
        noted = [origin for slot in slots for origin in origins[slot]]
        return Rollout(len(slots), steps, samples, log_probs, poses, noted)

    def restart(self) -> None:
        for slot in self.slots:
            slot.begin(slot.episode + 1)

    def state(self) -> list[State]:
        return [slot.state() for slot in self.slots]

    def restore(self, states: Sequence[State]) -> None:
        """Restore each slot from `states`, which lists all the run's environments by number."""
        for slot in self.slots:
            slot.restore(states[slot.number])

    def close(self) -> None:
        for slot in self.slots:
            slot.env.close()
