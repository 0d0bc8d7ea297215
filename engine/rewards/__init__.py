"""The rewards that learners maximise. Steps are scored afresh each time they are used."""
