"""A trainer's labels: what they hold, how they are checked, and where they are kept."""
