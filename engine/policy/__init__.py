"""A trained policy without torch: acting with it, and exporting it."""
