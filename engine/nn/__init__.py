"""Neural networks, their losses and their optimisers."""
