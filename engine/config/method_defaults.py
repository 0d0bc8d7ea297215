"""The settings in which methods differ from the defaults in `Settings`."""

# With continuous actions every step adds noise to the return, so advantages that look less far
# ahead learn faster. They lean on the critic, which then needs more room.
PPO_CONTINUOUS = {
    "discount": 0.99,
    "gae_lambda": 0.88,
    "hidden": [128, 128],
    "activation": "relu",
    "rollout_steps": 256,
    "learning_rate": 1.5e-3,
    "max_kl": 0.03,
    "noise_seconds": 0.03,
    "fail_value": 4.0,
}
BASELINE = {"learning_rate": 1e-3, "discount": 0.99}
TRPO = {
    **BASELINE,
    "gae_lambda": 0.95,
    "lag": 0,
    "epochs": 5,
    "batch_size": 256,
    "initial_std": 0.6,
    "max_kl": 0.01,
    "noise_seconds": 0,
}
A2C = {
    **BASELINE,
    "gae_lambda": 0.95,
    "lag": 0,
    "rollout_steps": 16,
    "entropy": 0.01,
    "initial_std": 0.3,
    "epochs": 4,
    "batch_size": 256,
    "noise_seconds": 0,
}
OFF_POLICY = {
    **BASELINE,
    "envs": 4,
    "rollout_steps": 32,
    "hidden": [128, 128],
    "activation": "relu",
}
DDPG = {
    **OFF_POLICY,
    "rollout_steps": 64,
    "opening_steps": 2048,
    "batch_size": 160,
    "n_step": 3,
    "updates_per_step": 0.25,
    "target_rate": 0.02,
    "initial_std": 0.2,
    "warm_up_updates": 500,
    "fail_value": 4.0,
}
DQN = {**OFF_POLICY, "batch_size": 128, "updates_per_step": 0.25}
DQFD = {
    **DQN,
    "batch_size": 64,
    "learning_starts": 0,
    "initial_epsilon": 0.01,
    "final_epsilon": 0.01,
}
PAPER_GAIL = {
    **TRPO,
    "entropy": 0.001,
    "hidden": [100, 100],
    "activation": "tanh",
    "demo_pairs": 200,
    "rollout_steps": 64,
    "epochs": 2,
    "batch_size": 128,
    "gail_reward": "bonus",
    "absorbing": True,
    "discriminator_updates": 16,
}
PAPER_CONTINUOUS = {
    "batch_size": 100,  # The paper's learning rate and target rate are TD3's own, and so is this.
    "discount": 0.97,
    "gae_lambda": 0.85,
    "rollout_steps": 32,
    "epochs": 4,
    "initial_std": 0.5,
    "discriminator_updates": 4,
}
PAPER_TD3 = {
    **PAPER_CONTINUOUS,
    "updates_per_step": 0.25,
    "rl_rollout_steps": 16,
    "warm_up_updates": 2500,
    "rl_leash": 0.3,
    "rl_std": 0.3,
    "copy_actor": True,
    "kept_play": 160_000,
}
PAPER_GAIRL = {
    **PAPER_GAIL,
    "judged_seconds": 0.0,
    "rl_steps": 50_000,
    "ending_share": 0.4,
    "human_jitter": 0.7,
    "ending_motion": True,
    "kept_play": 400_000,
    "replay_size": 500_000,
    "rl_label_share": 0.5,
    "learning_starts": 0,
    "initial_epsilon": 0.05,
    "double_q": False,
    "target_interval": 50,
    "soft_target": True,
    "critic_activation": "relu",
    "value_updates": 6000,
    "offline_updates": 6000,
    "reward_scale": 0.05,
    "rl_leash": 3.0,
    "play_average": True,
}
