"""What a run can be asked to do: settings, tasks, methods and their components."""
