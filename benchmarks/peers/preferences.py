"""imitation's preference learner on CartPole, with gairl's simulated teacher: SEED STEPS LABELS.

It runs in imitation's own environment, with the settings of imitation's tutorial, and prints the
mean return of 100 episodes. It trains on the fixed-length CartPole, as imitation requires.
"""

import sys

import gymnasium
import numpy as np
import seals  # noqa: F401 (It registers the task.)
import torch
from imitation.algorithms import preference_comparisons as comparisons
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util.logger import configure
from imitation.util.networks import RunningNorm
from imitation.util.util import make_vec_env
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from engine.data.transitions import Transitions
from engine.teachers.objectives import standard_objective
from engine.teachers.variants import STANDARD

ENVS, CLIP_STEPS, ROLLOUT = 8, 30, 2048


class Teacher(comparisons.PreferenceGatherer):
    def __init__(self, task, rng):
        super().__init__()
        self.rng, self.objective = rng, standard_objective(task)

    def __call__(self, pairs):
        left, right = np.array([[self._score(clip) for clip in pair] for pair in pairs]).T
        flipped = self.rng.random(len(pairs)) < STANDARD.mistakes
        return ((left > right) ^ flipped).astype(np.float32)

    def _score(self, clip):
        never = np.zeros(len(clip), bool)
        steps = Transitions(clip.obs[:-1], clip.acts, clip.obs[1:], never, never, clip.rews)
        return self.objective.score(steps).mean()


def learner(envs, task, seed, clip_steps, iterations, trainer=comparisons.AgentTrainer, rng=None):
    rng = rng or np.random.default_rng(seed)
    agent = PPO(
        "MlpPolicy",
        envs,
        seed=seed,
        n_steps=ROLLOUT // envs.num_envs,
        ent_coef=0.01,
        learning_rate=2e-3,
        clip_range=0.1,
        gamma=0.97,
    )
    spaces = envs.observation_space, envs.action_space
    reward = BasicRewardNet(*spaces, normalize_input_layer=RunningNorm)
    quiet = configure(format_strs=[])
    return comparisons.PreferenceComparisons(
        trainer(agent, reward, envs, rng, 0.05, custom_logger=quiet),
        reward,
        num_iterations=iterations,
        fragmenter=comparisons.RandomFragmenter(rng, warning_threshold=0),
        preference_gatherer=Teacher(task, rng),
        reward_trainer=comparisons.BasicRewardTrainer(
            comparisons.PreferenceModel(reward), comparisons.CrossEntropyRewardLoss(), rng, epochs=3
        ),
        fragment_length=clip_steps,
        initial_epoch_multiplier=4,
        custom_logger=quiet,
    )


def main(seed, steps, labels):
    torch.set_num_threads(1)
    rng, iterations = np.random.default_rng(seed), max(1, steps // (2 * ROLLOUT))
    envs = make_vec_env("seals/CartPole-v0", rng=rng, n_envs=ENVS)
    learning = learner(envs, "cartpole", seed, CLIP_STEPS, iterations, rng=rng)
    learning.train(steps, labels)
    agent = learning.trajectory_generator.algorithm
    print(evaluate_policy(agent, gymnasium.make("CartPole-v1"), 100, warn=False)[0])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
