"""The reward model of Christiano et al. (2017): an ensemble fitted to preferences."""
