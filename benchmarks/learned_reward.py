"""Stable-Baselines3's PPO, from scratch, on a run's learned reward alone.

pip install stable-baselines3
gairl train cartpole --out runs/pole
python benchmarks/learned_reward.py runs/pole
"""

import argparse
from pathlib import Path

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from engine import api
from engine.envs.make import EnvFactory
from engine.runs.folder import find_run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_num_threads(1)
    make = EnvFactory.of(find_run(given.run).settings).make
    env = api.LearnedReward(make(), given.run)
    scaled = VecNormalize(DummyVecEnv([lambda: env]), norm_obs=False, gamma=env.discount)
    model = PPO("MlpPolicy", scaled, gamma=env.discount, seed=given.seed)
    judge = DummyVecEnv([lambda: Monitor(make())])
    for quarter in range(4):
        model.learn(given.steps // 4, reset_num_timesteps=not quarter)
        judge.seed(given.seed)
        mean, std = evaluate_policy(model, judge, n_eval_episodes=10)
        print(f"{model.num_timesteps:,} steps: true return {mean:.1f} ± {std:.1f} in 10 episodes")


if __name__ == "__main__":
    main()
