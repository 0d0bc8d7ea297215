"""GAIL's discriminators, which reward steps that look like the demonstrations."""
