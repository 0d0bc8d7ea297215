"""The defaults that differ on images, for each method that can take them."""

_NETWORK = {"hidden": [256], "activation": "relu"}
_ALL = {**_NETWORK, "learning_rate": 5e-4}
_DQN = {**_ALL, "batch_size": 32, "updates_per_step": 0.125, "replay_size": 100_000}
_A2C = {**_ALL, "learning_rate": 2.5e-4, "epochs": 1, "rollout_steps": 8}
# A game's controls act over seconds. Drawn anew at each step, random actions cancel out and leave
# a trainer no difference to judge. A draw can last for a rollout, so that is as long as a clip.
_HELD_ACTIONS = {"noise_seconds": 30.0, "rollout_steps": 60, "clip_steps": 60, "envs": 4}
# Clips are long and few, and questions that keep returning to the same ones teach nothing new.
_LABELS = {"opening_share": 0.05, "queries": "random", "predictor_updates": 1}
# Values take far longer to learn from images than the demonstrator's actions do. Until then their
# errors would wear down the clone that DQfD starts from.
_KEEPING_THE_CLONE = {"margin_weight": 10.0, "soft_margin": True, "advantage_rate": 0.1}

ON_IMAGES: dict[str, dict[str, object]] = {
    "a2c": _A2C,
    "bc": {**_NETWORK, "clone_updates": 8000},
    "dqn": _DQN,
    "dqfd": {**_DQN, "learning_rate": 2.5e-4, "pretrain_updates": 8000, **_KEEPING_THE_CLONE},
    "prefs": {**_A2C, **_HELD_ACTIONS, **_LABELS},
}
