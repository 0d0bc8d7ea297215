"""One reader for each format of demonstrations."""
