"""The rows of the speed benchmark: the work, and the configurations that each side may try."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pages import ROOT
from robots.catalogue import ROBOTS

from engine import api
from engine.config.tasks import TASKS, find_task
from engine.envs.workers import allowed_cores
from engine.runs.folder import Run

GAIRL = "gairl"
CAP_SECONDS, WALKER_CAP_SECONDS = 40, 150
EXPERTS = {  # ten episodes each
    "cartpole": ROOT / "demos" / "cartpole-optimal.npz",
    "lunarlander": ROOT / "benchmarks" / "lunarlander-expert.npz",
}


@dataclass(frozen=True)
class Row:
    title: str
    work: dict  # what every side is told
    tried: dict[str, list[dict]]  # each side's configurations, of which the best counts
    target: float  # times the peer's speed or return; for a row without a peer, seconds
    prepare: Callable[[dict, Path], dict] = field(default=lambda work, scratch: {})
    seeds: int = 1
    overlay: str | None = None  # a key of `overlays.OVERLAYS`, which every side is given
    other_targets: dict[str, float] = field(default_factory=dict)  # of some peers


def _expert(work: dict, scratch: Path) -> dict:
    path = EXPERTS[work["task"]]
    return {"demos": str(path), "goal": 0.9 * float(np.load(path)["rewards"].sum()) / 10}


def _clone(work: dict, scratch: Path) -> dict:
    folder = api.train(work["task"], out=scratch / "clone", **work["settings"])
    policy = Run(folder).load_policy()
    weights, biases, normaliser = list(policy.weights), list(policy.biases), policy.normaliser
    biases[0] = biases[0] - (normaliser.mean / normaliser.std) @ weights[0]
    weights[0] = weights[0] / normaliser.std[:, None]
    layers = [each for w, b in zip(weights, biases, strict=True) for each in (w.T, b)]
    np.savez(scratch / "weights.npz", *layers)
    return {"run": str(folder), "weights": str(scratch / "weights.npz")}


def _work(kind: str, task: str, settings: dict, **more) -> dict:
    env_id = find_task(task).env_id
    return {"kind": kind, "task": task, "env_id": env_id, "settings": settings, **more}


_CORES = allowed_cores()
_NETWORK = {"hidden": [100, 100], "activation": "tanh"}
_REPLAYED = {**_NETWORK, "envs": 16, "rollout_steps": 8, "learning_starts": 256}
_DQN = {**_REPLAYED, "method": "dqn", "batch_size": 64, "updates_per_step": 1, "double_q": False}
_TD3 = {**_REPLAYED, "method": "td3", "batch_size": 256, "updates_per_step": 1}
_DDPG = {**_TD3, "method": "ddpg", "hidden": [128, 128], "activation": "relu"}
_DDPG["opening_steps"] = 0  # or the updates for a long first rollout would be timed as one cycle
_TRPO = {**_NETWORK, "envs": 16, "rollout_steps": 128, "batch_size": 256, "epochs": 5}
_WORKERS = [{"workers": _CORES, "lag": 1}, {"workers": _CORES, "lag": 0}]
_THREADS = [{"threads": 1}, {"threads": _CORES}]
_PROCESSES = {"threads": 1, "processes": True}

_GAIL = {**_TRPO, "method": "gail-paper"}
_DISCRIMINATOR = {"hidden": [100, 100], "demo_batch_size": 2048, "n_disc_updates_per_round": 1}

# Each side's settings for the race: the quickest of the few that were tried.
_PPO = {"envs": 8, "updates": 2, "learning_rate": 2e-3, "n_epochs": 5, "batch_size": 128}
_RACERS = {
    "cartpole": ({"clone_updates": 200}, {**_PPO, "n_steps": 64, "gamma": 0.95}),
    "lunarlander": (
        {"clone_updates": 1500},
        {**_PPO, "n_steps": 128, "gamma": 0.99},
    ),
}
_TITLES = {"cartpole": "CartPole", "lunarlander": "LunarLander", "hopper": "Hopper"}

_WALKER = ROBOTS["walker-walk"]
_RL_RACERS = {
    f"{peer} {algorithm}": [{"library": library, "algorithm": algorithm}]
    for peer, library, algorithms in [
        ("SB3", "stable_baselines3", ["SAC"]),
        ("sb3-contrib", "sb3_contrib", ["TQC", "CrossQ"]),
        ("SBX", "sbx", ["SAC", "TQC", "CrossQ"]),
    ]
    for algorithm in algorithms
}

ROWS = {
    **{
        settings["method"]: Row(
            title,
            _work("rate", task, settings, warm_up=warm_up),
            {GAIRL: [{"workers": 1}], "SB3": _THREADS, "SBX": _THREADS[:1]},
            3,
            other_targets={"SBX": 1},
        )
        for title, task, settings, warm_up in [
            ("DQN, LunarLander", "lunarlander", _DQN, 512),
            ("TD3, Hopper", "hopper", _TD3, 384),
            ("DDPG, Hopper (peers: TD3)", "hopper", _DDPG, 384),
        ]
    },
    **{
        f"trpo/{task}": Row(
            f"TRPO, {_TITLES[task]}",
            _work("rate", task, {**_TRPO, "method": "trpo"}, warm_up=2048),
            {GAIRL: _WORKERS, "sb3-contrib": peer},
            target,
        )
        for task, peer, target in [
            ("cartpole", _THREADS, 3),
            ("hopper", [_THREADS[0], _PROCESSES], 2.5),
        ]
    },
    "gail": Row(
        "GAIL, CartPole",
        _work("rate", "cartpole", _GAIL, warm_up=2048, discriminator=_DISCRIMINATOR),
        {GAIRL: _WORKERS, "imitation": _THREADS},
        3,
        _expert,
    ),
    **{
        f"race/{task}": Row(
            f"90% of an expert, {_TITLES[task]}",
            _work("race", task, {"method": "gail"}, cap=CAP_SECONDS, episodes=20),
            {GAIRL: [{"workers": 0, **own}], "imitation": [ppo]},
            10,
            _expert,
            seeds=3,
        )
        for task, (own, ppo) in _RACERS.items()
    },
    "race/walker": Row(
        "a return of 800, walker-walk",
        _work("rl_race", _WALKER.task, {"method": "ddpg", "steps": 120_000}, goal=800, episodes=5)
        | {"cap": WALKER_CAP_SECONDS, "first_evaluation": 30},
        {GAIRL: [{}], **_RL_RACERS},
        2,
        overlay=_WALKER.overlay,
    ),
    "prefs/walker": Row(
        "100 comparisons, walker-walk",
        _work("prefs", _WALKER.task, _WALKER.settings, episodes=_WALKER.episodes),
        {GAIRL: [{}], "imitation": [{"envs": 4}]},
        2,
        overlay=_WALKER.overlay,
    ),
    **{
        f"eval/{task}": Row(
            f"100 episodes, {_TITLES[task]}",
            _work("evaluation", task, {**_NETWORK, "method": "bc"}, episodes=100),
            {GAIRL: [{}], "SB3": peer},
            3,
            _clone,
        )
        for task, peer in [
            ("lunarlander", [{"envs": count, "processes": False} for count in (10, 25)]),
            ("hopper", [{"envs": 10, "processes": True}]),
        ]
    },
    **{
        f"default/{task}": Row(
            task, _work("run", task, {}), {GAIRL: [{}]}, 60 if index < 3 else 300
        )
        for index, task in enumerate(TASKS)
    },
}
