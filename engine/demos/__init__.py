"""Demonstrations: reading, writing and making them."""
