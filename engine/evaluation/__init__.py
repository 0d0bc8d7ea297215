"""Scoring a trained policy on whole episodes."""
