"""Stages: what to note of a simulator after a step, and the solid parts to draw from it."""
