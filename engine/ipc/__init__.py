"""How consoles and scripts talk to a running engine."""
