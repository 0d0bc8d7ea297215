"""The default reward model: sparse Bayesian regression on the labels."""
