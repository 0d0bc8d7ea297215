"""Learners: each turns rollouts and a reward into a better policy."""
