"""From a user's options to a checked run that is ready to train."""
