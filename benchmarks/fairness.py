"""Evidence that the paper's recipe is not handicapped, for docs/how-it-works/paper-results.md.

    python benchmarks/fairness.py                      run what is missing, then write the tables
    python benchmarks/fairness.py 'peers/*' --seeds 1  only the checks that match

Each result is saved as it ends, so the command can be stopped and given again.
"""

import argparse
import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import torch
from pages import NOT_RUN, RESULT_PAGES, ROOT, save_result, saved_results, write_tables
from peers.environments import python_of

from engine.config.tasks import find_task
from engine.demos.formats.native import write_native
from engine.envs.make import EnvFactory
from engine.evaluation.episodes import play_episodes
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.policy.frozen import Policy
from engine.seeds import Stream, integer
from engine.training.loop import Training

SEEDS = 3
EPISODES, CURVE_EPISODES, CURVE_POINTS = 100, 10, 8
SAME_UPDATES = 500
PEER_SCRIPTS = Path(__file__).parent / "peers"

# The paper's networks and learning rate, with its plain DQN.
_NETWORKS = {"hidden": [100, 100], "activation": "tanh", "lag": 0}
_DQN = {"double_q": False, "error_limit": 1, "anneal": False, "rollout_steps": 128}
PEERS = {
    ("trpo", "cartpole"): {"steps": 32_768},
    ("dqn", "cartpole"): {"steps": 24_576, **_DQN},
    ("td3", "Pendulum-v1"): {"steps": 16_384, "batch_size": 128},
    ("trpo", "lunarlander"): {"steps": 524_288},
    ("dqn", "lunarlander"): {"steps": 262_144, **_DQN},
    ("td3", "hopper"): {"steps": 98_304},
}
PUSH_LEFT = "always-left"
IMITATED = {
    "cartpole-optimal": "cartpole",
    "cartpole": "cartpole",
    PUSH_LEFT: "cartpole",
    "mountaincar": "mountaincar",
}


@contextmanager
def started(task: str, **values) -> Iterator[Training]:
    run = plan_run(Options(task, values={"workers": 0, **values})).create()
    with closing(Training(run, run.load_demos())) as training:
        yield training


def score(training: Training, episodes: int = EPISODES) -> float:
    factory, seed = EnvFactory.of(training.settings), training.settings.seed
    played = play_episodes(factory, training.policy, episodes, seed, processes=1)
    return round(float(played.returns().mean()), 1)


def curve(method: str, task: str, side: str, seed: int) -> dict:
    """Frozen returns at even intervals of a run on the true reward."""
    values = {"method": method, "seed": seed, **_NETWORKS, **PEERS[method, task]}
    marks = np.linspace(0, values["steps"], CURVE_POINTS + 1)[1:].tolist()
    if side == "sb3":
        settings = msgspec.to_builtins(plan_run(Options(task, values=values)).settings)
        starts = [integer(seed, Stream.EVALUATION, index) for index in range(CURVE_EPISODES)]
        work = {"env_id": find_task(task).env_id, "episode_seeds": starts, "marks": marks}
        script = PEER_SCRIPTS / "returns.py"
        command = [python_of("sb3"), script, json.dumps(work | {"settings": settings})]
        return {"curve": json.loads(subprocess.check_output(command).splitlines()[-1])}
    returns, learned = [], 0
    with started(task, **values) as training:
        for now in training.advance():
            if learned >= marks[len(returns)] or now.finished:
                returns.append(score(training, CURVE_EPISODES))
            learned = now.steps  # by the next report: the newest rollout is not learned from yet
    return {"curve": returns}


def same_updates(task: str, seed: int) -> dict:
    """Both TD3s from the same weights, on the same batches, with the same noise."""
    with started(
        task, method="td3", seed=seed, steps=4096, learning_starts=10**6, **_NETWORKS
    ) as run:
        list(run.advance())
    td3, file = run.learner, Path("work.pt")
    layers = [layer for network in (td3.actor, *td3.critics) for layer in network.layers]
    batches = list(td3.batches(SAME_UPDATES, run.reward))
    work = {"env_id": find_task(task).env_id, "settings": msgspec.to_builtins(run.settings)}
    torch.save(work | {"layers": layers, "batches": list(map(tuple, batches))}, file)
    subprocess.run([python_of("sb3"), PEER_SCRIPTS / "updates.py", file], check=True)

    def flat(layers: list) -> torch.Tensor:
        return torch.cat([part.flatten() for layer in layers for part in layer])

    before, theirs = flat(layers), flat(torch.load(file))
    torch.manual_seed(seed)
    for batch in batches:
        td3.updates += 1
        td3.update(batch)
    return {
        "apart": (flat(layers) - theirs).norm().item(),
        "moved": (theirs - before).norm().item(),
    }


def imitation(demos: str, seed: int) -> dict:
    path, task = ROOT / "demos" / f"{demos}.npz", IMITATED[demos]
    if demos == PUSH_LEFT:
        plan, path = plan_run(Options(task)), Path(f"{demos}.npz")
        left = replace(Policy.random(plan.spaces), biases=[np.array([1, 0], np.float32)])
        write_native(
            path, play_episodes(EnvFactory.of(plan.settings), left, 10, 0, 1), {"task": task}
        )
    with started(task, method="gail", demos=str(path), seed=seed) as training:
        list(training.advance())
    shown = training.run.load_demos().returns().mean()
    return {"demonstrations": round(float(shown), 1), "after": score(training)}


CHECKS = {
    **{
        f"peers/{task}/{method}/{side}": partial(curve, method, task, side)
        for method, task in PEERS
        for side in ("gairl", "sb3")
    },
    "updates/hopper": partial(same_updates, "hopper"),
    **{f"imitation/{demos}": partial(imitation, demos) for demos in IMITATED},
}


def tables() -> dict[str, list[list[str]]]:
    results = defaultdict(list)
    for row in sorted(saved_results("fairness"), key=lambda row: row["seed"]):
        if "curve" in row:
            row |= {"mean": np.mean(row["curve"]), "last": row["curve"][-1]}
        results[row["check"]].append(row)

    def cells(check: str, *keys: str) -> list[str]:
        return [", ".join(f"{row[key]:.0f}" for row in results[check]) or NOT_RUN for key in keys]

    peers = [["learner", "task", "steps", "mean of the curve", "SB3's", "final", "SB3's"]]
    for (method, task), values in PEERS.items():
        sides = [f"peers/{task}/{method}/{side}" for side in ("gairl", "sb3")]
        figures = [cells(side, key)[0] for key in ("mean", "last") for side in sides]
        peers.append([f"`{method}`", task, f"{values['steps']:,}", *figures])
    imitated = [["demonstrations", "their return", "`gail`"]]
    for demos in IMITATED:
        shown, after = cells(f"imitation/{demos}", "demonstrations", "after")
        imitated.append([demos, shown.partition(",")[0], after])
    updates = [["seed", "both libraries' weights moved by", "and ended apart by"]]
    for row in results["updates/hopper"]:
        updates.append([str(row["seed"]), f"{row['moved']:.1f}", f"{row['apart']:.1g}"])
    return {"peers": peers, "updates": updates, "imitation": imitated}


def write_pages() -> None:
    write_tables(RESULT_PAGES / "paper-results.md", tables())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"], help=f"of {', '.join(CHECKS)}")
    parser.add_argument("--seeds", type=int, default=SEEDS)
    given = parser.parse_args()
    done = {(row["check"], row["seed"]) for row in saved_results("fairness")}
    for seed in range(given.seeds):
        for name, check in CHECKS.items():
            if (name, seed) not in done and any(fnmatch(name, each) for each in given.patterns):
                with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                    row = {"check": name, "seed": seed, **check(seed)}
                save_result("fairness", row)
                print(row, flush=True)
    write_pages()


if __name__ == "__main__":
    main()
