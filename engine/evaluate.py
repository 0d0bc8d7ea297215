"""Frozen episodes on the true reward."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

from engine.envs import workers
from engine.envs.make import Recipe
from engine.envs.trial import check_observed
from engine.frames import as_observations
from engine.policy import Policy
from engine.seeds import Stream, integer
from engine.transitions import Transitions

SIDE_BY_SIDE = 8  # environments in a process, which share each call of the policy
LONGEST_EPISODE = 10_000  # for a task that sets no limit of its own


class _Player:
    def __init__(self, recipe: Recipe, count: int) -> None:
        self.envs = [recipe.make() for _ in range(count)]

    def play(self, policy: Policy, seeds: Sequence[int]) -> list[Transitions]:
        spec = self.envs[0].spec
        limit = (spec and spec.max_episode_steps) or LONGEST_EPISODE
        rows: list[list[tuple]] = [[] for _ in seeds]
        waiting, free = list(range(len(seeds)))[::-1], list(self.envs)
        playing: dict[int, tuple] = {}
        while waiting or playing:
            while waiting and free:
                episode, env = waiting.pop(), free.pop()
                playing[episode] = (env, env.reset(seed=seeds[episode])[0])
            observations = as_observations([seen for _, seen in playing.values()])
            actions = policy.act(observations)
            for (episode, (env, _)), seen, action in zip(
                list(playing.items()),
                observations,
                actions.tolist() if policy.spaces.discrete else actions,
                strict=True,
            ):
                following, reward, terminated, truncated, _ = env.step(action)
                truncated = not terminated and (truncated or len(rows[episode]) + 1 >= limit)
                rows[episode].append(
                    (seen, action, following.copy(), terminated, truncated, reward)
                )
                playing[episode] = (env, following)
                if terminated or truncated:
                    free.append(playing.pop(episode)[0])
        return [Transitions.from_rows(episode) for episode in rows]

    def close(self) -> None:
        for env in self.envs:
            env.close()


def play_episodes(
    recipe: Recipe,
    policy: Policy,
    episodes: int,
    seed: int,
    processes: int | None = None,
    stream: Stream = Stream.EVALUATION,
) -> Transitions:
    """Episodes of the policy's best actions. They are the same for any number of processes."""
    seeds = [integer(seed, stream, episode) for episode in range(episodes)]
    if processes is None:
        processes = min(workers.allowed_cores(), max(1, episodes // SIDE_BY_SIDE))
    shares = [share.tolist() for share in np.array_split(seeds, max(1, processes))]
    with ExitStack() as stack:
        # The last share is played here, while the other processes start.
        players = [
            stack.enter_context(
                closing(kind(partial(_Player, recipe, min(SIDE_BY_SIDE, len(share)))))
            )
            for kind, share in zip(
                [workers.Worker] * (len(shares) - 1) + [workers.Local], shares, strict=True
            )
        ]
        for player, share in zip(players, shares, strict=True):
            player.ask("play", policy, share)
        answers = [player.answer() for player in reversed(players)]
    played = Transitions.join([episode for answer in reversed(answers) for episode in answer])
    check_observed(played.observations, played.next_observations)
    return played
