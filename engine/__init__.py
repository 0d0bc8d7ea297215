"""Everything that learns, simulates or stores. It knows nothing of terminals."""
