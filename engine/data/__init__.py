"""Experience as arrays, and writing it to disk safely."""
