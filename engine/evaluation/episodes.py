"""Plays whole episodes of a frozen policy, for evaluation."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from engine.data.frames import as_observations
from engine.data.transitions import Array, Transitions
from engine.envs import workers
from engine.envs.check import check_observed
from engine.envs.make import ENDLESS_EPISODE, EnvFactory
from engine.envs.plain import success_flags
from engine.envs.sharing import shares_world
from engine.policy.frozen import Policy
from engine.seeds import Stream, integer

SIDE_BY_SIDE = 8  # environments per process, batched into one call of the policy
# A task with no time limit is treated as endless once an episode has lasted this many steps.
# Atari games end themselves by 108,000.
ENDLESS_AFTER = 120_000


@dataclass(frozen=True)
class Episodes:
    """Evaluation episodes. Success flags are kept out of `steps`, which a learner may be given."""

    steps: Transitions
    successes: list[bool] | None  # one for each episode; None where the task has no such flag
    cut: int  # how many were stopped at `ENDLESS_EPISODE` steps, not ended by the task


@dataclass(frozen=True)
class _Episode:
    steps: Transitions
    flagged: bool  # whether any step's `info` had a success flag, true or false
    first_success: int | None  # the index of the first step whose flag was true

    def cut_short(self) -> "_Episode":
        """The episode cut to `ENDLESS_EPISODE` steps, the length used for endless tasks."""
        steps = self.steps[np.arange(min(len(self.steps), ENDLESS_EPISODE))]  # a copy
        late = self.first_success is not None and self.first_success >= len(steps)
        return _Episode(steps, self.flagged, None if late else self.first_success)

    @property
    def unfinished(self) -> bool:
        return not self.steps.ends[-1]


@dataclass
class _UnderWay:
    env: gym.Env
    observation: Array
    rows: list[tuple] = field(default_factory=list)
    flagged: bool = False
    first_success: int | None = None

    def step(self, seen: Array, action: Any) -> bool:
        """Take and record one step. Returns whether the task ended the episode."""
        self.observation, reward, terminated, truncated, info = self.env.step(action)
        if flags := success_flags(info):
            self.flagged = True
            if self.first_success is None and any(flags):
                self.first_success = len(self.rows)
        timed_out = truncated and not terminated
        self.rows.append((seen, action, self.observation.copy(), terminated, timed_out, reward))
        return terminated or truncated

    def finish(self) -> _Episode:
        return _Episode(Transitions.from_rows(self.rows), self.flagged, self.first_success)


class _Player:
    def __init__(self, factory: EnvFactory, count: int) -> None:
        self.envs = [factory.make() for _ in range(count)]

    def play(self, policy: Policy, seeds: Sequence[int]) -> list[_Episode]:
        """Play one episode for each seed, several at a time. Returns them in the seeds' order."""
        spec = self.envs[0].spec
        declared = spec and spec.max_episode_steps
        limit, finite = declared or ENDLESS_AFTER, bool(declared)
        waiting, free = list(enumerate(seeds))[::-1], list(self.envs)
        playing: dict[int, _UnderWay] = {}
        finished: dict[int, _Episode] = {}
        while waiting or playing:
            while waiting and free:
                (number, seed), env = waiting.pop(), free.pop()
                playing[number] = _UnderWay(env, env.reset(seed=seed)[0])
            # The task may be endless. Until a long episode has been seen to end, only the oldest
            # episode plays past `ENDLESS_EPISODE` steps.
            moving = [
                (number, episode)
                for place, (number, episode) in enumerate(playing.items())
                if finite or place == 0 or len(episode.rows) < ENDLESS_EPISODE
            ]
            observations = as_observations([episode.observation for _, episode in moving])
            actions = policy.act(observations)
            chosen = actions.tolist() if policy.spaces.discrete else actions
            for (number, episode), seen, action in zip(moving, observations, chosen, strict=True):
                length = len(episode.rows)
                if length < limit and episode.step(seen, action):
                    finite |= length >= ENDLESS_EPISODE
                elif length < limit:
                    continue
                else:
                    limit = ENDLESS_EPISODE
                finished[number] = episode.finish()
                free.append(playing.pop(number).env)
        return [finished[number] for number in range(len(seeds))]

    def close(self) -> None:
        for env in self.envs:
            env.close()


def evaluate_policy(
    factory: EnvFactory,
    policy: Policy,
    episodes: int,
    seed: int,
    processes: int | None = None,
    stream: Stream = Stream.EVALUATION,
) -> Episodes:
    """Play episodes without exploration. They are the same for any number of processes."""
    seeds = [integer(seed, stream, episode) for episode in range(episodes)]
    if factory.one_instance:
        processes = 1
    elif processes is None:
        processes = min(workers.allowed_cores(), max(1, episodes // SIDE_BY_SIDE))
    shares = [share.tolist() for share in np.array_split(seeds, max(1, processes))]
    shared = shares_world(factory)
    together = 1 if shared or factory.one_instance else SIDE_BY_SIDE
    # This process plays the last share while the others start. If instances share a simulator,
    # one that is already open here could disturb it, so a worker plays that share too.
    kinds = [workers.Worker] * (len(shares) - 1) + [workers.Worker if shared else workers.Local]
    with ExitStack() as stack:
        players = [
            stack.enter_context(closing(kind(partial(_Player, factory, min(together, len(share))))))
            for kind, share in zip(kinds, shares, strict=True)
        ]
        for player, share in zip(players, shares, strict=True):
            player.ask("play", policy, share)
        answers = [player.answer() for player in reversed(players)]
    return _gather([episode for answer in reversed(answers) for episode in answer])


def _gather(episodes: list[_Episode]) -> Episodes:
    if any(episode.unfinished for episode in episodes):
        episodes = [episode.cut_short() for episode in episodes]
    steps = Transitions.join([episode.steps for episode in episodes])
    check_observed(steps.observations, steps.next_observations)
    last = np.cumsum([len(episode.steps) for episode in episodes]) - 1
    truncations = steps.truncations.copy()
    truncations[last] = ~steps.terminations[last]
    successes = [episode.first_success is not None for episode in episodes]
    return Episodes(
        replace(steps, truncations=truncations),
        successes if any(episode.flagged for episode in episodes) else None,
        sum(episode.unfinished for episode in episodes),
    )


def play_episodes(
    factory: EnvFactory,
    policy: Policy,
    episodes: int,
    seed: int,
    processes: int | None = None,
    stream: Stream = Stream.EVALUATION,
) -> Transitions:
    """Like `evaluate_policy`, but returns only the steps."""
    return evaluate_policy(factory, policy, episodes, seed, processes, stream).steps
