"""What is on screen and when: the console owns the clock, and the engine only makes reels."""
