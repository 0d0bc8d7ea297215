"""A slider to bring to zero, with levers, buttons, dials, a grid or cameras."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

SLIDER = "choice_tasks:Slider-v0"
PLACE = Box(-2, 2, (1,))
ACTIONS = {
    "levers": lambda: MultiDiscrete([[3, 2]], start=[[-1, 5]], dtype=np.int32),
    "one lever": lambda: MultiDiscrete([3], start=[4]),
    "buttons": lambda: MultiBinary(2),
    "many levers": lambda: MultiDiscrete(np.full((2, 3), 5), start=np.full((2, 3), -2)),
    "many buttons": lambda: MultiBinary([3, 4]),
    "box": lambda: Box(-1, 1, (1,)),
}
OBSERVATIONS = {
    "box": lambda: PLACE,
    "dials": lambda: MultiDiscrete([[21], [2]], start=[[-10], [3]]),
    "lamps": lambda: MultiBinary([3, 7]),
    "grid": lambda: Dict(
        image=Box(0, 255, (7, 7, 3), np.uint8), direction=Discrete(2, start=1), mission=Text(9)
    ),
    "cameras": lambda: Dict(
        pixels=Dict(top=Box(0, 255, (24, 32, 3), np.uint8), wrist=Box(0, 1, (3, 20, 20))),
        agent_pos=PLACE,
        gripper=Tuple([Discrete(2)]),
    ),
}


def _range(space):
    if isinstance(space, MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    return (space.low, space.high) if isinstance(space, Box) else (0, 1)


def _directions(space):
    """Every other lever pushes to the left."""
    return np.resize([1, -1], space.shape)


class Slider(gym.Env):
    def __init__(self, observes="box", acts="levers"):
        self.observes = observes
        self.observation_space, self.action_space = OBSERVATIONS[observes](), ACTIONS[acts]()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1.5, 1.5)
        return self.look(), {}

    def step(self, action):
        space = self.action_space
        assert space.contains(action) and action.dtype == space.dtype, action
        low, high = _range(space)
        push = np.mean(_directions(space) * (2 * (action - low) / (high - low) - 1))
        self.x = float(np.clip(self.x + 0.2 * push, -2, 2))
        return self.look(), -abs(self.x), False, False, {}

    def good_action(self):
        space = self.action_space
        low, high = _range(space)
        return np.where(_directions(space) * self.x < 0, high, low).astype(space.dtype)

    def look(self):
        cell, side = round(5 * self.x) + 10, int(self.x > 0)
        if self.observes == "dials":
            return np.array([[cell - 10], [3 + side]])
        if self.observes == "lamps":
            return np.int8(np.arange(21) <= cell).reshape(3, 7)
        if self.observes == "grid":
            image = np.ones((7, 7, 3), np.uint8)
            image[cell // 7, cell % 7, 0] = 8
            return {"image": image, "direction": 1 + side, "mission": "centre"}
        if self.observes == "cameras":
            top = np.zeros((24, 32, 3), np.uint8)
            top[:, cell] = 255
            pixels = {"top": top, "wrist": np.full((3, 20, 20), 0.2, np.float32)}
            return {"pixels": pixels, "agent_pos": np.float32([self.x]), "gripper": (side,)}
        return np.float32([self.x])


def demonstrate(env, episodes, mistakes=0.0):
    """Episodes of (observations, actions) in the task's own form, with the last observation."""
    rng, played = np.random.default_rng(0), []
    env.action_space.seed(0)
    for seed in range(episodes):
        observations, actions, over = [env.reset(seed=seed)[0]], [], False
        while not over:
            wrong = rng.random() < mistakes
            actions.append(env.action_space.sample() if wrong else env.unwrapped.good_action())
            observation, _, _, over, _ = env.step(actions[-1])
            observations.append(observation)
        played.append((observations, actions))
    return played


gym.register("Slider-v0", Slider, max_episode_steps=30)
