"""The defaults that differ on images, for each method that can take them."""

_NETWORK = {"hidden": [256], "activation": "relu"}
_ALL = {**_NETWORK, "learning_rate": 5e-4}
_DQN = {**_ALL, "batch_size": 32, "updates_per_step": 0.125, "replay_size": 100_000}
_A2C = {**_ALL, "learning_rate": 2.5e-4, "epochs": 1, "rollout_steps": 8}

ON_IMAGES = {
    "a2c": _A2C,
    "bc": {**_NETWORK, "clone_updates": 8000},
    "dqn": _DQN,
    "dqfd": {**_DQN, "learning_rate": 2.5e-4, "pretrain_updates": 8000, "margin_weight": 10.0},
    "prefs": {**_A2C, "predictor_updates": 2, "clip_steps": 60},
}
