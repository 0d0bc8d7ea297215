"""Cameras: what to record of a simulator's state, and the plain geometry to draw from it."""
