"""One camera for each kind of simulator."""
