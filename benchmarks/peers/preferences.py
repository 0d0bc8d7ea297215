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
    def __call__(self, pairs):
        left, right = np.array([[_score(clip) for clip in pair] for pair in pairs]).T
        flipped = self.rng.random(len(pairs)) < STANDARD.mistakes
        return ((left > right) ^ flipped).astype(np.float32)


def _score(clip):
    never = np.zeros(len(clip), bool)
    steps = Transitions(clip.obs[:-1], clip.acts, clip.obs[1:], never, never)
    return standard_objective("cartpole").score(steps).mean()


def main(seed, steps, labels):
    torch.set_num_threads(1)
    rng = np.random.default_rng(seed)
    envs = make_vec_env("seals/CartPole-v0", rng=rng, n_envs=ENVS)
    agent = PPO(
        "MlpPolicy",
        envs,
        seed=seed,
        n_steps=ROLLOUT // ENVS,
        ent_coef=0.01,
        learning_rate=2e-3,
        clip_range=0.1,
        gamma=0.97,
    )
    spaces = envs.observation_space, envs.action_space
    reward = BasicRewardNet(*spaces, normalize_input_layer=RunningNorm)
    teacher, quiet = Teacher(), configure(format_strs=[])
    teacher.rng = rng
    comparisons.PreferenceComparisons(
        comparisons.AgentTrainer(agent, reward, envs, rng, 0.05, custom_logger=quiet),
        reward,
        num_iterations=max(1, steps // (2 * ROLLOUT)),
        fragmenter=comparisons.RandomFragmenter(rng, warning_threshold=0),
        preference_gatherer=teacher,
        reward_trainer=comparisons.BasicRewardTrainer(
            comparisons.PreferenceModel(reward), comparisons.CrossEntropyRewardLoss(), rng, epochs=3
        ),
        fragment_length=CLIP_STEPS,
        initial_epoch_multiplier=4,
        custom_logger=quiet,
    ).train(steps, labels)
    print(evaluate_policy(agent, gymnasium.make("CartPole-v1"), 100, warn=False)[0])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
