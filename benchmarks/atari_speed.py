"""Steps a second on Breakout, for docs/how-it-works/images.md. Needs the atari extra.

    python benchmarks/atari_speed.py gairl [METHOD ...] [--device cuda]
    python benchmarks/atari_speed.py sb3 [METHOD ...]    # needs stable-baselines3

Each side plays and learns in one process with one thread, and is timed by the processor's clock.
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import torch
from atari import BREAKOUT, ENV, PREFS, hardware, write_demonstrations
from pages import RESULT_PAGES, save_result, saved_results, write_tables
from torch import nn

from engine.config.image_defaults import ON_IMAGES
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.nn.convnet import ENCODER
from engine.training.loop import Training

ENVS, WARM_UP, TIMED = 4, 256, 2048  # the last two in steps
# For equal work: SB3's DQN is not double.
SETTINGS = {
    "dqn": {"double_q": False, "learning_starts": 0},
    "a2c": {"rollout_steps": 32},
    "dqfd": {"pretrain_updates": 1},
    "prefs": {"teacher": "simulated"},
}


def gairl(method: str, device: str, folder: Path) -> float:
    steps = round((WARM_UP + TIMED) / 0.9) + 256  # A tenth may go to finding the images' scale.
    settings = {"method": method, "steps": steps, "env": ENV, "envs": ENVS, "workers": 0}
    if method == "dqfd":
        settings["demos"] = write_demonstrations(BREAKOUT, folder, episodes=1)
    if method == "prefs":
        settings["labels"] = 4 + round(TIMED * PREFS["labels"] / PREFS["steps"])
    values = settings | SETTINGS[method] | {"device": device}
    run = plan_run(Options(BREAKOUT, out=folder / "run", values=values)).create()
    with closing(Training(run, run.load_demos())) as training:
        warm = training.steps + WARM_UP
        marks = [(x.steps, time.process_time()) for x in training.advance() if x.steps > warm]
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])


def sb3(method: str, device: str, folder: Path) -> float:
    """With gairl's encoder, batches and number of updates, and SB3's own Atari wrappers."""
    import ale_py  # noqa: F401
    from stable_baselines3 import A2C, DQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import VecFrameStack

    own = ON_IMAGES[method] | SETTINGS[method]

    class Encoder(BaseFeaturesExtractor):
        def __init__(self, space) -> None:
            super().__init__(space, own["hidden"][0])
            layers = [x for each in ENCODER for x in (nn.LazyConv2d(*each), nn.ReLU())]
            dense = nn.LazyLinear(self.features_dim)
            self.layers = nn.Sequential(*layers, nn.Flatten(), dense, nn.ReLU())
            self.layers(torch.zeros(1, *space.shape))

        def forward(self, images: torch.Tensor) -> torch.Tensor:
            return self.layers(images)

    torch.set_num_threads(1)
    whole_games = {"terminal_on_life_loss": False}
    games = make_atari_env(BREAKOUT, ENVS, env_kwargs={"frameskip": 1}, wrapper_kwargs=whole_games)
    shared = {
        "policy": "CnnPolicy",
        "env": VecFrameStack(games, 4),
        "policy_kwargs": {"features_extractor_class": Encoder},
        "device": device,
    }
    if method == "a2c":
        model = A2C(**shared, n_steps=own["rollout_steps"])
    else:
        pace = {"train_freq": round(1 / own["updates_per_step"] / ENVS), "learning_starts": 0}
        greedy = {"exploration_fraction": 0.01, "buffer_size": 10_000}
        model = DQN(**shared, **pace, **greedy, batch_size=own["batch_size"])
    model.learn(WARM_UP)
    began = time.process_time()
    model.learn(TIMED, reset_num_timesteps=False)
    return TIMED / (time.process_time() - began)


def write_pages() -> None:
    newest = {
        (row["side"], row["hardware"], row["method"]): row["rate"]
        for row in saved_results("atari_speed")
    }
    table = [["", "on", *(f"`{method}`" for method in SETTINGS)]]
    for side, where in dict.fromkeys(key[:2] for key in newest):
        rates = (newest.get((side, where, method)) for method in SETTINGS)
        table.append([side, where, *(f"{rate:,.0f}" if rate else "" for rate in rates)])
    write_tables(RESULT_PAGES / "images.md", {"speed": table})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=["gairl", "sb3"])
    parser.add_argument("methods", nargs="*", help=", ".join(SETTINGS))
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    name, measure, able = (
        ("SB3", sb3, ["dqn", "a2c"]) if given.side == "sb3" else ("gairl", gairl, SETTINGS)
    )
    for method in given.methods or able:
        with tempfile.TemporaryDirectory() as scratch:
            rate = round(measure(method, given.device, Path(scratch)), 1)
        row = {"side": name, "hardware": hardware(given.device), "method": method, "rate": rate}
        save_result("atari_speed", row)
        print(row, flush=True)
    write_pages()


if __name__ == "__main__":
    main()
