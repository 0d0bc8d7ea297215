"""Simulators: making them, and playing many at once."""
