"""The peers' side of the speed benchmark: Stable-Baselines3, sb3-contrib, SBX and imitation."""

import importlib
import time
from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv
from stopwatch import Rate, race, serve

STEPS_AT_ONCE = 100  # of a race on the true reward, between looks at the clock


def make(name: str) -> gym.Env:
    env = gym.make(name, disable_env_checker=True)
    nested = isinstance(env.observation_space, gym.spaces.Dict)
    return gym.wrappers.FlattenObservation(env) if nested else env


def environments(work: dict, count: int, processes: bool = False):
    name = work["env_id"]
    if gym.__version__ < "1":  # The same simulator, before its wind was reset between episodes.
        name = name.replace("LunarLander-v3", "LunarLander-v2")
    makers = [partial(make, name)] * count
    envs = SubprocVecEnv(makers, "fork") if processes else DummyVecEnv(makers)
    envs.seed(work.get("seed", 0))
    return envs


def learner(work: dict, envs):
    """The peer's learner with gairl's settings."""
    same, library = work["settings"], sb3
    activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[same["activation"]]
    if work["side"] == "SBX":
        import jax
        import sbx

        library, activation = sbx, getattr(jax.nn, same["activation"])
    shared = {
        "policy_kwargs": {"net_arch": same["hidden"], "activation_fn": activation},
        "batch_size": same["batch_size"],
        "seed": 0,
    }
    if "epochs" in same:
        from sb3_contrib import TRPO

        work_done = {"n_steps": same["rollout_steps"], "n_critic_updates": same["epochs"]}
        return TRPO(
            "MlpPolicy", envs, cg_max_steps=10, sub_sampling_factor=5, **work_done, **shared
        )
    shared |= {
        "train_freq": same["rollout_steps"],
        "gradient_steps": same["rollout_steps"] * same["envs"],
        "learning_starts": same["learning_starts"],
    }
    if same["method"] == "dqn":
        return library.DQN("MlpPolicy", envs, **shared)
    # gairl's DDPG has two critics and a delayed actor, so it too is matched with their TD3.
    zeros = np.zeros(envs.action_space.shape)
    return library.TD3(
        "MlpPolicy", envs, action_noise=NormalActionNoise(zeros, zeros + 0.1), **shared
    )


def adversarial(work: dict, envs, generator, hidden=(32, 32), activation=torch.nn.ReLU, **options):
    from imitation.algorithms.adversarial.gail import GAIL
    from imitation.data.types import Transitions
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util import logger
    from imitation.util.networks import RunningNorm

    demos = np.load(work["demos"])
    steps = Transitions(
        obs=demos["observations"],
        acts=demos["actions"],
        infos=np.array([{}] * len(demos["actions"])),
        next_obs=demos["next_observations"],
        dones=demos["terminations"] | demos["truncations"],
    )
    spaces = (envs.observation_space, envs.action_space)
    layers = {"hid_sizes": hidden, "activation": activation, "normalize_input_layer": RunningNorm}
    return GAIL(
        demonstrations=steps,
        venv=envs,
        gen_algo=generator,
        reward_net=BasicRewardNet(*spaces, **layers),
        allow_variable_horizon=True,
        custom_logger=logger.configure(work["scratch"], format_strs=[]),
        log_dir=work["scratch"],
        **options,
    )


class _Timed(BaseCallback):
    def __init__(self, clock: Rate) -> None:
        super().__init__()
        self.clock = clock

    def _on_rollout_start(self) -> None:
        self.clock.tick(self.model.num_timesteps)

    def _on_step(self) -> bool:
        return self.clock.value is None


def rate(work: dict, threads: int, processes: bool = False) -> dict:
    torch.set_num_threads(threads)
    clock = Rate(work["warm_up"])
    with closing(environments(work, work["settings"]["envs"], processes)) as envs:
        model = learner(work, envs)
        if "discriminator" in work:
            gail = adversarial(work, envs, model, activation=torch.nn.Tanh, **work["discriminator"])
            while clock.tick(model.num_timesteps):
                gail.train(gail.gen_train_timesteps)
        else:
            model.learn(10**6, _Timed(clock), log_interval=None)
    return {"value": clock.value}


def imitate(work: dict, envs: int, updates: int, **ppo) -> dict:
    torch.set_num_threads(1)

    def trials():
        played = environments(work, envs)
        model = sb3.PPO("MlpPolicy", played, seed=work["seed"], **ppo)
        gail = adversarial(
            work,
            played,
            model,
            demo_batch_size=1024,
            gen_replay_buffer_capacity=512,
            n_disc_updates_per_round=updates,
        )
        while True:
            gail.train(gail.gen_train_timesteps)
            yield lambda: evaluate_policy(model, tested, work["episodes"], warn=False)[0]

    tested = environments(work, work["episodes"])
    return race(trials(), work)


def reinforce(work: dict, library: str, algorithm: str) -> dict:
    """A learner with its library's defaults, on the true reward. Compiling counts as training."""
    kind = getattr(importlib.import_module(library), algorithm)

    def trials():
        model = kind("MlpPolicy", environments(work, 1), seed=work["seed"])
        model.set_logger(Logger(None, []))
        while True:
            model.learn(STEPS_AT_ONCE, reset_num_timesteps=False, log_interval=None)
            yield lambda: evaluate_policy(model, tested, work["episodes"], warn=False)[0]

    tested = environments(work, work["episodes"])
    return race(trials(), work)


def compare(work: dict, envs: int) -> dict:
    """imitation's preference learner, for as long as gairl's run took."""
    from timed_preferences import train_for

    torch.set_num_threads(1)
    began = time.perf_counter()
    agent = train_for(work["seconds"], environments(work, envs), work)
    seconds = time.perf_counter() - began
    mean, _ = evaluate_policy(agent, environments(work, envs), work["episodes"], warn=False)
    return {"value": seconds, "return": float(mean), "steps": agent.num_timesteps}


def evaluate(work: dict, envs: int, processes: bool) -> dict:
    """The same weights as gairl's policy, with its scaling folded into the first layer."""
    torch.set_num_threads(1)
    arrays = [torch.tensor(each) for each in np.load(work["weights"]).values()]
    began = time.perf_counter()
    with closing(environments(work, envs, processes)) as played:
        policy = sb3.PPO.policy_aliases["MlpPolicy"](
            played.observation_space,
            played.action_space,
            lambda _: 0.0,
            net_arch={"pi": work["settings"]["hidden"], "vf": []},
            optimizer_class=lambda *_, **__: (
                None
            ),  # Making one takes seconds, and is no evaluation.
        )
        layers = [*policy.mlp_extractor.policy_net.parameters(), *policy.action_net.parameters()]
        for parameter, values in zip(layers, arrays, strict=True):
            parameter.data.copy_(values)
        returns, lengths = evaluate_policy(
            policy, played, work["episodes"], return_episode_rewards=True, warn=False
        )
    seconds = time.perf_counter() - began
    return {"value": seconds, "return": float(np.mean(returns)), "steps": int(sum(lengths))}


if __name__ == "__main__":
    serve(rate=rate, race=imitate, rl_race=reinforce, evaluation=evaluate, prefs=compare)
