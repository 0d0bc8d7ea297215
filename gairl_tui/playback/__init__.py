"""What is on screen and when. The console keeps the clock, and the engine only renders clips."""
