"""Teachers that are programs. They see what a person would see, and answer with the same keys."""
