"""A run's folder, and everything that is kept in it."""
