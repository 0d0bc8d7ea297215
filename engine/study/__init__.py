"""Many runs from one file: tasks x methods x settings x seeds."""
