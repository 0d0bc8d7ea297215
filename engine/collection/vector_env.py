"""Environments played side by side in one process.

All that is random in a lane follows from the run's seed and the lane's number, so its play is
the same in whichever process, and beside whichever other lanes, it runs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.data.frames import as_observations
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.envs.check import check_observed
from engine.envs.make import Recipe
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera
from engine.scenes.cameras.select import camera_for
from engine.seeds import Stream, generator, integer


class Lane:
    """One environment, and the history that brings a new one to the same state."""

    def __init__(self, recipe: Recipe, seed: int, number: int, posed: bool) -> None:
        self.env = recipe.make()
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
            if terminated or truncated:  # This environment does not replay.
                return self.begin(self.episode + 1)


class Lanes:
    def __init__(
        self, recipe: Recipe, seed: int, numbers: Sequence[int], posed: bool = True
    ) -> None:
        self.lanes = [Lane(recipe, seed, number, posed) for number in numbers]

    def collect(self, policy: Policy, length: int, to_first_end: bool = False) -> Rollout:
        """Play `length` steps in every lane, exploring; or stop where the last lane's play ends."""
        lanes, discrete = self.lanes, policy.spaces.discrete
        noise = np.stack(
            [
                policy.noise(generator(lane.seed, Stream.NOISE, lane.number, lane.played), length)
                for lane in lanes
            ],
            axis=1,
        )
        acted, stepped = [], []
        for moment in range(length):
            observations = as_observations([lane.observation for lane in lanes])
            outputs = policy.outputs(observations)
            samples = policy.explore(outputs, noise[moment])
            actions = policy.spaces.actions(samples)
            acted.append((observations, outputs, samples, actions))
            for lane, action in zip(lanes, actions.tolist() if discrete else actions, strict=True):
                lane.observation, reward, terminated, truncated, _ = lane.env.step(action)
                # Some environments hand out one array, and overwrite it on the next step.
                following = lane.observation.copy()
                stepped.append((following, terminated, truncated, reward, lane.camera.pose()))
                lane.actions.append(action)
                if terminated or truncated:
                    lane.begin(lane.episode + 1)
            if to_first_end and (terminated or truncated):
                break
        length = len(acted)
        for lane in lanes:
            lane.played += length

        by_lane = np.arange(length * len(lanes)).reshape(length, -1).T.ravel()
        observations, outputs, samples, actions = (
            np.concatenate(column)[by_lane] for column in zip(*acted, strict=True)
        )
        kinds: tuple[Any, ...] = (observations.dtype, bool, bool, np.float64, np.float32)
        following, terminations, truncations, rewards, poses = (
            np.array(column, kind)[by_lane]
            for column, kind in zip(zip(*stepped, strict=True), kinds, strict=True)
        )
        check_observed(observations, following)
        steps = Transitions(
            observations, actions, following, terminations, truncations & ~terminations, rewards
        )
        return Rollout(len(lanes), steps, samples, policy.log_probs(outputs, samples), poses)

    def restart(self) -> None:
        for lane in self.lanes:
            lane.begin(lane.episode + 1)

    def state(self) -> list[State]:
        return [lane.state() for lane in self.lanes]

    def restore(self, states: Sequence[State]) -> None:
        """Take up each lane's state from a list of all the run's lanes."""
        for lane in self.lanes:
            lane.restore(states[lane.number])

    def close(self) -> None:
        for lane in self.lanes:
            lane.env.close()
