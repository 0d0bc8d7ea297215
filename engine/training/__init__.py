"""The training loop, its schedule, and building what it runs."""
