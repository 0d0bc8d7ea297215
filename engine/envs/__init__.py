"""Making and checking a task's environments, and running them in other processes."""
