"""Counts the gymnast's backflips from MuJoCo's state and contacts, at every step of the physics.

A backflip is one flight from the foot to the foot, in which the body turns backwards through upside
down. It is landed if it comes down with the torso above the hip, and no other part touches the
floor before the next flip. Neither the teacher nor the agent sees this count.
"""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np

from engine.agent import Agent
from engine.envs.make import EnvFactory
from engine.runs.folder import find_run


@dataclass(frozen=True)
class Motion:
    """An episode, with a row for each step of the physics. Angles fall in a backward turn."""

    lean: np.ndarray  # of the line from the foot to the centre of mass, from upright; unwrapped
    pitch: np.ndarray  # of the torso
    on_foot: np.ndarray
    fallen: np.ndarray  # whether any other part touches the floor


def streaks(motion: Motion) -> list[int]:
    """The length of each series of landed backflips. A fall or a bad landing ends a series."""
    touching = np.flatnonzero(motion.on_foot | motion.fallen)
    turns = np.round(-motion.lean[touching] / (2 * np.pi))
    flipped = (np.diff(touching) > 1) & (np.diff(turns) > 0) & ~motion.fallen[touching[:-1]]
    series = [0]
    for step, flip in zip(touching[1:], flipped, strict=True):
        if motion.fallen[step]:
            series[-1] -= not flip  # It fell over after coming down, so that was no landing.
            series.append(0)
        elif flip and np.cos(motion.pitch[step]) > 0:
            series[-1] += 1
        elif flip:
            series.append(0)
    return [length for length in series if length > 0]


def count_flips(run: Path, episodes: int) -> dict[str, list[int]]:
    """For each episode of a run's frozen policy: its landed flips, the most in a row, any fall."""
    agent = Agent(run)
    with closing(EnvFactory.of(find_run(run).settings).make()) as env:
        motions = [play(agent, env, seed) for seed in range(episodes)]
    series = [streaks(motion) for motion in motions]
    return {
        "landed": [sum(each) for each in series],
        "in_a_row": [max(each, default=0) for each in series],
        "fell": [int(motion.fallen.any()) for motion in motions],
    }


def play(agent: Agent, env: gym.Env, seed: int) -> Motion:
    """Steps the physics itself, so that a touch between two actions is not missed."""
    env.reset(seed=seed)
    hopper, rows = env.unwrapped, []
    centre, foot = hopper.data.body("torso").subtree_com, hopper.data.geom("foot_geom").xpos
    for _ in range(env.spec.max_episode_steps):
        action = agent.act(hopper._get_obs())
        for _ in range(hopper.frame_skip):
            hopper.do_simulation(action, 1)
            rows.append((*(centre - foot), hopper.data.qpos[2], *hopper.contacts()))
    ahead, _, above, pitch, on_foot, fallen = np.array(rows).T
    return Motion(np.unwrap(np.arctan2(ahead, above)), pitch, on_foot > 0, fallen > 0)
