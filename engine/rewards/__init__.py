"""Rewards: what a learner is paid, scored afresh whenever it is used."""
