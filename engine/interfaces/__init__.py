"""What a learner, a reward and a reward model must each provide."""
