"""Playing a policy in many environments to collect rollouts."""
