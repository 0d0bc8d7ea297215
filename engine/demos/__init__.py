"""Reading, checking and writing demonstrations."""
