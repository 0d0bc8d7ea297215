"""A vectorised environment: several environments stepped together in one process.

A slot's randomness depends only on the run's seed and the slot's number. So it plays the same in
any process, and beside any other slots.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.data.footage import Origin, Take
from engine.data.frames import as_observations
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.envs.check import check_observed
from engine.envs.make import EnvFactory
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera
from engine.scenes.episodes import new_camera, unwatched_camera
from engine.seeds import Stream, generator, integer

LONGEST_TAKE = 20_000  # steps. Replaying more would keep a trainer waiting.


class EnvSlot:
    """One environment. Its state is restored by replaying the episode's actions from its seed."""

    def __init__(self, camera: Camera, seed: int, number: int) -> None:
        self.camera = camera
        self.env = self.camera.env
        self.origins: list[Origin] = []  # of the steps since the last rollout
        self.captures: list[tuple[bytes, bytes]] = []  # of those that have no origin yet
        self.seed, self.number = seed, number
        self.played = 0
        self.begin(episode=0)

    def begin(self, episode: int) -> None:
        self.episode = episode
        self._take: Take | None = None
        self.actions: list[Array] = []
        self._reset_seed = integer(self.seed, Stream.RESET, self.number, episode)
        self.observation = self.env.reset(seed=self._reset_seed)[0]
        self.camera.begin()

    def note_origins(self) -> None:
        """Give the newest steps their origins. Call it before their episode is left."""
        if not self.captures:
            return
        if self.camera.keeps_takes and len(self.actions) <= LONGEST_TAKE:
            earlier = [self._take.actions] if self._take else []
            newer = np.array(self.actions[sum(map(len, earlier)) :])
            self._take = Take(self._reset_seed, np.concatenate([*earlier, newer]))
        else:
            self._take = None
        numbered = enumerate(self.captures, len(self.actions) - len(self.captures))
        self.origins += [Origin(place, self._take, *capture) for place, capture in numbered]
        self.captures = []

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
    """Plays the environments with the given `numbers`. If `posed`, it records them for drawing.

    Given a `camera`, it plays that camera's instance and opens none. It takes pictures only of
    play that is `watched` by a person.
    """

    def __init__(
        self,
        factory: EnvFactory,
        seed: int,
        numbers: Sequence[int],
        posed: bool = True,
        camera: Camera | None = None,
        watched: bool = True,
    ) -> None:
        def opened() -> Camera:
            if not posed:
                return Camera(factory.make())
            return new_camera(factory, draws=False) if watched else unwatched_camera(factory)

        self.slots = [EnvSlot(camera or opened(), seed, number) for number in numbers]

    def collect(
        self, policy: Policy, length: int, to_first_end: bool = False, instead: Array | None = None
    ) -> Rollout:
        """Play `length` steps in every slot, with exploration.

        With `to_first_end`, stop early when the last slot's episode ends. `instead` holds an
        action for each slot, to take in place of the policy's.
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
        for moment in range(length):
            observations = as_observations([slot.observation for slot in slots])
            outputs = policy.outputs(observations)
            samples = policy.explore(outputs, noise[moment])
            actions = policy.spaces.actions(samples) if instead is None else instead
            acted.append((observations, outputs, samples, actions))
            for slot, action in zip(slots, actions.tolist() if discrete else actions, strict=True):
                slot.observation, reward, terminated, truncated, _ = slot.env.step(action)
                # Some environments hand out one array, and overwrite it on the next step.
                following = slot.observation.copy()
                stepped.append((following, terminated, truncated, reward, slot.camera.pose()))
                slot.captures.append(slot.camera.capture())
                slot.actions.append(action)
                if terminated or truncated:
                    slot.note_origins()
                    slot.begin(slot.episode + 1)
            if to_first_end and (terminated or truncated):
                break
        length = len(acted)
        origins: list[Origin] = []
        for slot in slots:
            slot.played += length
            slot.note_origins()
            origins, slot.origins = origins + slot.origins, []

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
        return Rollout(len(slots), steps, samples, log_probs, poses, origins)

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
